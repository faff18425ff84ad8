// OpenTelemetry's current context, as a task-local.

#include "context_storage.hpp"

#include <millrace/detail/asio/event_loop.hpp>
#include <millrace/opentelemetry.hpp>

#include <opentelemetry/context/runtime_context.h>
#include <opentelemetry/trace/context.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

namespace millrace::detail {
namespace {

using otel::context::Context;
using otel::context::Token;

struct stored_context {
  Context current;
  /// `current` without the task's own span. A context keeps alive the one that it extends, so the next task
  /// extends this one. Otherwise a task that resubmits itself would keep every span that it ever had.
  Context base;
  int scopes = 0;  ///< How many lie under this one, its submitters' included.
};

constexpr char context_variable = 0;  // Only its address matters.

local_value as_local(stored_context context) {
  return {&context_variable, std::make_shared<const stored_context>(std::move(context))};
}

/// Not `task_local::get()`, whose pointer would dangle if another thread destroyed the token meanwhile.
stored_context stored_here() {
  const local_values values = current_locals();
  if (!values) return {};
  const auto found = std::ranges::find(*values, &context_variable, &local_value::variable);
  return found != values->end() ? *static_cast<const stored_context*>(found->value.get()) : stored_context{};
}

/// A task that opens a scope and resubmits itself would extend one context for ever. A context cannot be
/// listed, so only the values that OpenTelemetry itself defines outlast the cut.
stored_context for_new_scope(const Context& context) {
  constexpr int most_scopes = 256;
  const int scopes = stored_here().scopes + 1;
  if (scopes <= most_scopes) return {context, context, scopes};
  Context cut;
  for (const char* key : {otel::trace::kSpanKey, otel::trace::kIsRootSpanKey, "baggage"}) {
    if (context.HasKey(key)) cut = cut.SetValue(key, context.GetValue(key));
  }
  return {cut, cut};
}

void warn_of_ignored_scope() noexcept {
  static std::atomic_flag warned;
  if (warned.test_and_set()) return;
  std::fputs(
      "millrace: an OpenTelemetry scope was ignored, since other requests on the thread would see its span; "
      "run the handler or coroutine on millrace::with_task_locals(executor), or submit it to a pool\n",
      stderr);
}

class scoped_token final : public Token {
 public:
  explicit scoped_token(const Context& context) : Token(context) {
    try {
      scope_.emplace(as_local(for_new_scope(context)), current_event_loop());
    } catch (const std::logic_error&) {
      warn_of_ignored_scope();
    }
  }

  bool detach() noexcept {
    const bool was_attached = scope_.has_value();
    scope_.reset();
    return was_attached;
  }

 private:
  std::optional<value_scope> scope_;
};

class task_local_storage final : public otel::context::RuntimeContextStorage {
 public:
  Context GetCurrent() noexcept override { return stored_here().current; }

  otel::nostd::unique_ptr<Token> Attach(const Context& context) noexcept override {
    return std::unique_ptr<Token>(std::make_unique<scoped_token>(context));
  }

  /// `~Token` calls this too, when the token is no longer a `scoped_token` and its scope has ended.
  bool Detach(Token& token) noexcept override {
    auto* scoped = dynamic_cast<scoped_token*>(&token);
    return scoped != nullptr && scoped->detach();
  }
};

}  // namespace

bool has_task_local_context() noexcept {
  const auto storage = otel::context::RuntimeContext::GetConstRuntimeContextStorage();
  return dynamic_cast<const task_local_storage*>(storage.get()) != nullptr;
}

value_scope activate_for_task(const span_ptr& span) {
  stored_context outer = stored_here();
  // No event loop is named, since the pool shows what an observer sets to that task alone.
  return {as_local({otel::trace::SetSpan(outer.base, span), outer.base, outer.scopes}), nullptr};
}

}  // namespace millrace::detail

void millrace::use_task_local_context() {
  if (detail::has_task_local_context()) return;
  using storage_ptr = opentelemetry::nostd::shared_ptr<opentelemetry::context::RuntimeContextStorage>;
  opentelemetry::context::RuntimeContext::SetRuntimeContextStorage(
      storage_ptr(new detail::task_local_storage));
}
