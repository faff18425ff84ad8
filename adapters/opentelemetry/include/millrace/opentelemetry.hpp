#pragma once

#include <millrace/observer.hpp>

#include <opentelemetry/nostd/shared_ptr.h>
#include <opentelemetry/trace/tracer.h>

#include <memory>
#include <string_view>

namespace millrace {

/// Keeps OpenTelemetry's current context in a task-local, so that the active span follows tasks and survives
/// `co_await`. Call it before any thread uses OpenTelemetry, whose storage is not safe to replace while in
/// use. A second call does nothing.
void use_task_local_context();

/// Returns an observer that makes each task a span, a child of the span that was active when the task was
/// submitted. `pool` is the value of the attribute `millrace.pool`.
///
/// Throws `std::logic_error` before `use_task_local_context()`, and `std::invalid_argument` for a null
/// tracer. The function and the observer are thread-safe.
[[nodiscard]] std::shared_ptr<observer> trace_tasks(
    opentelemetry::nostd::shared_ptr<opentelemetry::trace::Tracer> tracer, std::string_view pool = {});

}  // namespace millrace
