#include "task_span.hpp"

#include <millrace/detail/shown_part.hpp>
#include <millrace/detail/utf8.hpp>
#include <millrace/dump.hpp>

#include <boost/core/demangle.hpp>
#include <chrono>
#include <cstdint>
#include <string>
#include <typeinfo>

namespace millrace::detail {
namespace {

/// Keys and tenants may come from clients, and a collector refuses a whole batch for one invalid string.
std::string shown_text(std::string_view bytes) {
  return shown_part(valid_utf8(bytes.substr(0, shown_text_limit + 1)));
}

void set_text(otel::trace::Span& span, const char* attribute, std::string_view bytes) {
  if (!bytes.empty()) span.SetAttribute(attribute, shown_text(bytes));
}

void set_number(otel::trace::Span& span, const char* attribute, std::uint64_t number) {
  if (number != 0) span.SetAttribute(attribute, static_cast<std::int64_t>(number));
}

void set_error(otel::trace::Span& span, std::string_view type, std::string_view message) {
  set_text(span, "error.type", type);
  span.SetStatus(otel::trace::StatusCode::kError, shown_text(message));
}

}  // namespace

span_ptr start_span(otel::trace::Tracer& tracer, const task_info& work, std::string_view pool) {
  using namespace std::chrono;
  otel::trace::StartSpanOptions options;
  system_clock::time_point started;
  if (work.waited) {
    started = system_clock::now();
    options.start_system_time = started - duration_cast<system_clock::duration>(*work.waited);
    options.start_steady_time = steady_clock::now() - *work.waited;
  }
  span_ptr span = tracer.StartSpan(work.name.empty() ? "task" : shown_text(work.name), options);
  if (!span->IsRecording()) return span;

  set_text(*span, "millrace.pool", pool);
  set_number(*span, "millrace.task.id", work.id);
  set_text(*span, "millrace.task.key", work.key);
  set_text(*span, "millrace.task.tenant", work.tenant);
  set_text(*span, "code.file.path", work.origin.file_name());
  set_number(*span, "code.line.number", work.origin.line());
  if (work.waited) {
    span->SetAttribute("millrace.task.wait_seconds", duration<double>(*work.waited).count());
    span->AddEvent("started", started);
  }
  return span;
}

void end_span(otel::trace::Span& span, const std::exception_ptr& error) {
  try {
    if (error && span.IsRecording()) std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    set_error(span, boost::core::demangle(typeid(thrown).name()), thrown.what());
  } catch (...) {
    set_error(span, "_OTHER", "unknown exception");
  }
  span.End();
}

void end_dropped_span(otel::trace::Span& span, boost::system::error_code reason) {
  if (span.IsRecording()) set_error(span, "dropped", reason.message());
  span.End();
}

}  // namespace millrace::detail
