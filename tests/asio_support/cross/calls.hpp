#pragma once

// Every way to submit or wait, with every kind of token.

#include "asio_support/cross/cell.hpp"

#include <array>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/version.hpp>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#if BOOST_VERSION >= 108600
#include <boost/asio/cancel_after.hpp>
#endif

namespace millrace::test::cross {

using namespace std::chrono_literals;

inline task_options with_deadline() { return {.name = "cell", .max_wait = 1h}; }

inline asio::awaitable<void> as_coroutine(body function) {
  co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
  function();
}

inline void add_calls_without_token(std::vector<call>& calls) {
  const auto add = [&calls](const char* name, outcome on_return, void (*make)(cell&)) {
    calls.push_back({name, [=](cell& on) {
                       make(on);
                       on.seen->tell(on_return);
                     }});
  };
  using enum outcome;
  add("execute", offered, [](cell& on) { on.pool.execute(on.function()); });
  add("execute with options", offered, [](cell& on) { on.pool.execute(with_deadline(), on.function()); });
  add("execute a coroutine", offered,
      [](cell& on) { on.pool.execute([function = on.function()] { return as_coroutine(function); }); });
  add("post to the bounded view", offered,
      [](cell& on) { asio::post(on.pool.bounded_executor(), on.function()); });
  add("dispatch to the bounded view", offered,
      [](cell& on) { asio::dispatch(on.pool.bounded_executor(), on.function()); });
  add("execute on a bounded strand", runs, [](cell& on) { on.strand.execute(on.function()); });
  add("submit and get", runs, [](cell& on) { on.pool.submit(on.function()).get(); });
  add("submit with options and get", runs,
      [](cell& on) { on.pool.submit(with_deadline(), on.function()).get(); });
  add("submit, wait_for and wait", runs, [](cell& on) {
    auto result = on.pool.submit(on.function());
    if (!result.wait_for(0s)) result.wait();
    result.get();
  });
  add("schedule and get", runs, [](cell& on) { on.pool.schedule(0s, on.function()).get(); });
  add("invoke_all", runs, [](cell& on) { on.pool.invoke_all(std::array{on.function()}).front().get(); });
  add("invoke_any", runs, [](cell& on) { on.pool.invoke_any(std::array{on.function()}); });

  add("submit and cancel", runs, [](cell& on) {
    auto result = on.pool.submit(on.function());
    result.cancel();
    result.get();
  });
  calls.back().cancels = true;
  add("post a handler", runs, [](cell& on) { asio::post(on.pool, on.function()); });
  calls.back().is_handler = true;
  add("dispatch a handler", runs, [](cell& on) { asio::dispatch(on.pool, on.function()); });
  calls.back().is_handler = true;

  calls.push_back({"try_execute", [](cell& on) { on.handler()(on.pool.try_execute(on.function())); }});
  calls.push_back({"try_execute on a bounded strand",
                   [](cell& on) { on.handler()(on.strand.try_execute(on.function())); }});
}

template <class Way>
asio::awaitable<void> await_call(cell* on, Way way) {
  const listener handler = on->handler();
  std::exception_ptr error;
  try {
    auto operation = way(*on, asio::use_awaitable);
    co_await std::move(operation);
  } catch (const boost::system::system_error&) {
    error = std::current_exception();
  }
  handler(error);
}

/// `way(cell, token)` starts an operation. Each type of token is one more copy of it to compile, so executors
/// are type-erased where they can be.
template <class Way>
void add_with_each_token(std::vector<call>& calls, const std::string& name, Way way) {
  const auto add = [&](const char* token, std::function<void(cell&)> make, bool cancels = false) {
    calls.push_back({name + " with " + token, std::move(make), cancels});
  };
  const auto add_bound = [&](const char* token, asio::any_io_executor (*executor)(cell&)) {
    add(token, [=](cell& on) { way(on, asio::bind_executor(executor(on), on.handler())); });
  };
  using erased = asio::any_io_executor;
  add("a callback", [=](cell& on) { way(on, on.handler()); });
  add_bound("a callback on an io_context", [](cell& on) -> erased { return on.io.get_executor(); });
  add_bound("a callback on the pool", [](cell& on) -> erased { return on.pool.get_executor(); });
  add_bound("a callback on a strand", [](cell& on) -> erased { return on.strand.get_executor(); });
  add_bound("a callback on another pool", [](cell& on) -> erased { return on.other_pool.get_executor(); });
  add("a callback on the bounded view",
      [=](cell& on) { way(on, asio::bind_executor(on.pool.bounded_executor(), on.handler())); });
  add("deferred", [=](cell& on) { way(on, asio::deferred)(on.handler()); });
  add("use_future", [=](cell& on) { on.promised = way(on, asio::use_future); });
  add("detached", [=](cell& on) {
    way(on, asio::detached);
    on.seen->tell(outcome::offered);
  });
  add("use_awaitable", [=](cell& on) {
    asio::co_spawn(on.io, await_call(&on, way), asio::detached);
    on.io.restart();
    on.io.poll();  // So that the calling thread starts the operation.
  });
  add(
      "a slot that is signalled",
      [=](cell& on) {
        way(on, asio::bind_cancellation_slot(on.signal.slot(), on.handler()));
        on.signal.emit(asio::cancellation_type::terminal);
      },
      true);
#if BOOST_VERSION >= 108600
  add("a distant cancel_after", [=](cell& on) { way(on, asio::cancel_after(1h, on.handler())); });
  add("an immediate cancel_after", [=](cell& on) { way(on, asio::cancel_after(0h, on.handler())); }, true);
#endif
}

inline std::vector<call> every_call() {
  std::vector<call> calls;
  add_calls_without_token(calls);
  const auto add = [&calls](const char* name, auto way) { add_with_each_token(calls, name, way); };
  add("submit", [](cell& on, auto token) { return on.pool.submit(on.function(), std::move(token)); });
  add("async_execute",
      [](cell& on, auto token) { return on.pool.async_execute(on.function(), std::move(token)); });
  add("schedule", [](cell& on, auto token) { return on.pool.schedule(0s, on.function(), std::move(token)); });
  add("a future", [](cell& on, auto token) { return on.pool.submit(on.function())(std::move(token)); });
  add("submit on a bounded strand",
      [](cell& on, auto token) { return on.strand.submit(on.function(), std::move(token)); });
  return calls;
}

}  // namespace millrace::test::cross
