#pragma once

#include "core/pool/pool_core.hpp"

#include <memory>

namespace millrace::detail {

/// Fills in the defaults. A bad option throws `std::invalid_argument` naming the field.
std::shared_ptr<pool_core> make_pool(pool_options options, schedule_options scheduling, pool_host host);

}  // namespace millrace::detail
