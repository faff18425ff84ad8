#pragma once

#include <boost/lockfree/queue.hpp>
#include <new>

#if defined(__SANITIZE_THREAD__)
#define MILLRACE_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define MILLRACE_THREAD_SANITIZER
#endif
#endif

#ifdef MILLRACE_THREAD_SANITIZER
extern "C" void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" void AnnotateIgnoreWritesEnd(const char* file, int line);
#endif

namespace millrace::detail {

/// Boost reads nodes that another thread may be reusing, and discards what it read when the compare-exchange
/// that follows fails. ThreadSanitizer reports those reads, so this scope hides memory accesses from it. It
/// still follows the atomics here, so it still checks the hand-over of whatever the pointers point to.
struct speculative_accesses {
#ifdef MILLRACE_THREAD_SANITIZER
  speculative_accesses() noexcept { AnnotateIgnoreWritesBegin(__FILE__, __LINE__); }
  ~speculative_accesses() { AnnotateIgnoreWritesEnd(__FILE__, __LINE__); }
#endif
};

/// An unbounded `boost::lockfree::queue` of pointers that it does not own.
template <class T>
class pointer_queue {
 public:
  void push(T* pointer) {
    [[maybe_unused]] const speculative_accesses scope;
    if (!queue_.push(pointer)) throw std::bad_alloc();
  }

  /// Null if the queue is empty.
  T* pop() noexcept {
    [[maybe_unused]] const speculative_accesses scope;
    T* pointer = nullptr;
    return queue_.pop(pointer) ? pointer : nullptr;
  }

 private:
  boost::lockfree::queue<T*> queue_{0};
};

}  // namespace millrace::detail
