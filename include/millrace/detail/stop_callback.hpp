#pragma once

#include <stop_token>

#if defined(__GLIBCXX__) && !defined(_GLIBCXX_HAVE_PLATFORM_WAIT)

#include <atomic>
#include <concepts>
#include <thread>
#include <utility>

namespace millrace::detail {

/// Where libstdc++ has no futex, as with MinGW, the destructor of std::stop_callback can sleep through the
/// end of a callback that another thread is running. This one waits for the callback first, by yielding. The
/// standard one then sleeps only if that thread is preempted in the few instructions around the call.
template <std::invocable Function>
class stop_callback {
 public:
  template <class Initial>
    requires std::constructible_from<Function, Initial>
  stop_callback(std::stop_token token, Initial&& function)
      : function_(std::forward<Initial>(function)), registration_(std::move(token), runner{this}) {}
  stop_callback(const stop_callback&) = delete;
  stop_callback& operator=(const stop_callback&) = delete;

  ~stop_callback() {
    if (!claimed_.exchange(true)) return;
    if (running_on_.load() == std::this_thread::get_id()) {
      *destroyed_ = true;
      return;
    }
    while (!finished_.load()) std::this_thread::yield();
  }

 private:
  struct runner {
    void operator()() const { self->run(); }
    stop_callback* self;
  };

  void run() {
    if (claimed_.exchange(true)) return;
    bool destroyed = false;
    destroyed_ = &destroyed;
    running_on_.store(std::this_thread::get_id());
    function_();
    if (destroyed) return;
    destroyed_ = nullptr;
    running_on_.store({});
    finished_.store(true);
  }

  Function function_;
  std::atomic<bool> claimed_ = false;  // By the callback or the destructor, whichever is first.
  std::atomic<bool> finished_ = false;
  std::atomic<std::thread::id> running_on_;
  bool* destroyed_ = nullptr;  // Tells run() that its function has destroyed this.
  std::stop_callback<runner> registration_;
};

template <class Function>
stop_callback(std::stop_token, Function) -> stop_callback<Function>;

}  // namespace millrace::detail

#else

namespace millrace::detail {

using std::stop_callback;

}  // namespace millrace::detail

#endif
