#pragma once

#include <millrace/task.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace millrace {

/// What a thread factory returns, such as a `std::thread`.
template <class T>
concept joinable_thread = std::move_constructible<T> && requires(T thread) {
  thread.join();
  thread.detach();
};

/// Holds any `joinable_thread`. Call one of `join()` and `detach()`, once. Not thread-safe.
class thread_handle {
 public:
  thread_handle() noexcept = default;

  /// Keeps the thread that `start()` returns, and throws what that throws. Allocates first, so that a thread
  /// once started is never lost.
  template <std::invocable Start>
    requires joinable_thread<std::invoke_result_t<Start>>
  explicit thread_handle(Start start)
      : thread_(std::make_unique<holder<std::invoke_result_t<Start>>>(start)) {}

  /// False if default-constructed, moved from, joined or detached.
  explicit operator bool() const noexcept { return thread_ != nullptr; }
  /// These call the thread's member, throw what it throws, and leave this empty. It must not be empty before.
  void join() { std::exchange(thread_, nullptr)->join(); }
  void detach() { std::exchange(thread_, nullptr)->detach(); }

 private:
  struct any_thread {
    virtual ~any_thread() = default;
    virtual void join() = 0;
    virtual void detach() = 0;
  };

  template <class Thread>
  struct holder final : any_thread {
    explicit holder(std::invocable auto& start) : thread(start()) {}
    void join() override { thread.join(); }
    void detach() override { thread.detach(); }
    Thread thread;
  };

  std::unique_ptr<any_thread> thread_;
};

/// Starts a pool's workers: any callable `(std::string name, task body)` that runs `body` on a new thread and
/// returns a `joinable_thread`, or throws. `body` begins its work only once the call has returned.
///
/// The callable must be thread-safe: copies share it, and any thread that adds a worker calls it.
class thread_factory {
 public:
  thread_factory() noexcept = default;

  /// A null pointer or an empty `std::function` makes an empty factory.
  template <class F>
    requires(!std::same_as<F, thread_factory> && joinable_thread<std::invoke_result_t<F&, std::string, task>>)
  thread_factory(F start) {
    if constexpr (detail::nullable<F>) {
      if (!start) return;
    }
    start_ = std::make_shared<const function>(
        [target = std::make_shared<F>(std::move(start))](std::string name, task body) {
          return thread_handle([&] { return (*target)(std::move(name), std::move(body)); });
        });
  }

  /// False if there is no callable, which a pool does not accept.
  explicit operator bool() const noexcept { return start_ != nullptr; }
  /// Starts a thread, or throws what the callable does. An empty factory throws `std::bad_function_call`.
  thread_handle operator()(std::string name, task body) const {
    if (!start_) throw std::bad_function_call();
    return (*start_)(std::move(name), std::move(body));
  }

 private:
  using function = std::function<thread_handle(std::string, task)>;
  std::shared_ptr<const function> start_;
};

/// The attributes of the threads that `native_threads()` starts. Only Linux supports all of them.
struct native_thread_options {
  std::size_t stack_size = 0;  ///< In bytes, at least 65,536. Zero is the system's default.
  std::optional<int> nice{};   ///< From -20 to 19. A value that the system refuses fails the start.
  std::vector<int> cpus{};     ///< The processors that workers may run on. Empty means inherited.
};

/// Named system threads. Where `options` is silent they get the affinity, niceness, scheduling policy, timer
/// slack and signal mask of the thread that created the pool. A bad option throws `std::invalid_argument`
/// naming it. Thread-safe.
thread_factory native_threads(native_thread_options options = {});

/// How many processors this thread may use, by its affinity mask and by the quota of its cgroup or Windows
/// job, rounded up. At least 1. Thread-safe.
std::size_t available_cpus();

}  // namespace millrace
