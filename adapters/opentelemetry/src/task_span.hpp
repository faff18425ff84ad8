#pragma once

// What a task's span says.

#include "context_storage.hpp"

#include <millrace/observer.hpp>

#include <opentelemetry/trace/tracer.h>

#include <exception>
#include <string_view>

namespace millrace::detail {

/// A child of the active span. It begins when the task began to wait, if that is known.
span_ptr start_span(otel::trace::Tracer& tracer, const task_info& work, std::string_view pool);

void end_span(otel::trace::Span& span, const std::exception_ptr& error);
void end_dropped_span(otel::trace::Span& span, boost::system::error_code reason);

}  // namespace millrace::detail
