#pragma once

#include "instances.hpp"
#include "message.hpp"

#include <millrace/admin.hpp>
#include <millrace/prometheus.hpp>

#include <functional>

namespace millrace::admin_detail {

using change_callback = std::function<void(const admin_change&)>;

/// True for the page and what it loads.
bool is_page_file(const request& asked);

/// Answers a request that has passed the access checks, or throws a `refusal`.
response route(const request& asked, const prometheus_collector& pools, instances& known,
               const change_callback& on_change);

}  // namespace millrace::admin_detail
