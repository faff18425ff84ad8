#pragma once

#include "core/pool/pool_core.hpp"

#include <memory>

namespace millrace::detail {

/// `config` must have been checked. Moves from the `options` that are not in `config`.
std::shared_ptr<pool_core> assemble_pool(pool_config config, pool_options& options,
                                         schedule_options scheduling, pool_host host);

}  // namespace millrace::detail
