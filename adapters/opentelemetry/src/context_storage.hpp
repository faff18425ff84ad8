#pragma once

#include <millrace/detail/local_values.hpp>

#include <opentelemetry/context/context.h>
#include <opentelemetry/trace/span.h>

namespace millrace::detail {

namespace otel = ::opentelemetry;

using span_ptr = otel::nostd::shared_ptr<otel::trace::Span>;

[[nodiscard]] bool has_task_local_context() noexcept;

/// Makes `span` the active one of the task whose `before_execute` is running, until the scope ends.
[[nodiscard]] value_scope activate_for_task(const span_ptr& span);

}  // namespace millrace::detail
