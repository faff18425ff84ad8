#pragma once

#include <millrace/bounded_strand.hpp>
#include <millrace/scheduled_thread_pool_executor.hpp>

#include <atomic>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>
#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <utility>

namespace millrace::test::cross {

namespace asio = boost::asio;

/// What the caller was told.
enum class outcome : std::uint8_t {
  runs,
  never_runs,
  offered  ///< A call that does not say. If the function does not run, the pool must have counted it.
};

/// What became of one call. Its use count shows who still holds the function or the handler.
struct story {
  void tell(outcome news) {
    told = news;
    ++tellings;
  }

  std::atomic<int> runs{0}, tellings{0};
  std::atomic<outcome> told{};
};

/// The one function that every cell submits.
struct body {
  void operator()() const { ++seen->runs; }
  std::shared_ptr<story> seen;
};

/// The one completion handler, for both signatures.
struct listener {
  void operator()(const std::exception_ptr& error) const {
    seen->tell(error ? outcome::never_runs : outcome::runs);
  }
  void operator()(boost::system::error_code error) const {
    seen->tell(error ? outcome::never_runs : outcome::runs);
  }
  std::shared_ptr<story> seen;
};

/// One call, and the pool that it is made to.
struct cell {
  cell(pool_options options, asio::io_context& context, thread_pool_executor& another)
      : io(context), other_pool(another), pool(std::move(options)) {}

  [[nodiscard]] body function() const { return {seen}; }
  [[nodiscard]] listener handler() const { return {seen}; }

  /// Tells what `action` returns, or the error that it throws.
  void tell_of(std::invocable auto action) const {
    try {
      seen->tell(action());
    } catch (const boost::system::system_error&) {
      seen->tell(outcome::never_runs);
    }
  }

  asio::io_context& io;  ///< The test polls it, once the call has returned.
  thread_pool_executor& other_pool;
  std::shared_ptr<story> seen = std::make_shared<story>();
  asio::cancellation_signal signal;
  std::future<void> promised;  ///< From `use_future`.
  scheduled_thread_pool_executor pool;
  bounded_strand strand{pool, 1};
};

/// A way to submit or wait, with its token if it takes one.
struct call {
  std::string name;
  std::function<void(cell&)> make;
  bool cancels = false;
  bool is_handler = false;
};

}  // namespace millrace::test::cross
