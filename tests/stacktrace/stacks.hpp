#pragma once

#include "support/eventually.hpp"

#include <millrace/stacktrace.hpp>

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <future>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

// Outside `millrace`, whose frames the reader takes for the library's.
namespace stack_tests {

using frames = std::vector<millrace::stack_frame>;

/// A loaded machine must not make a reader give up.
inline millrace::stack_reader patient_reader(std::size_t max_frames = 64) {
  return millrace::read_stacks({.timeout = millrace::test::patience, .max_frames = max_frames});
}

inline std::string text_of(const frames& stack) {
  std::string text;
  for (const auto& frame : stack)
    text += frame.function + " at " + frame.file + ':' + std::to_string(frame.line) + '\n';
  return text;
}

/// The innermost frame whose function has `part` in its name, or null.
inline const millrace::stack_frame* find_frame(const frames& stack, std::string_view part) {
  const auto found = std::ranges::find_if(
      stack, [part](const auto& frame) { return frame.function.find(part) != std::string::npos; });
  return found != stack.end() ? &*found : nullptr;
}

/// Whether the thread sleeps in a system call.
inline bool is_asleep(int thread) {
  std::string status;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), status);
  return status.find(") S ") != std::string::npos;
}

/// A thread whose number is known. It runs `prepare` before the constructor returns.
class numbered_thread {
 public:
  explicit numbered_thread(
      std::function<void()> body, std::function<void()> prepare = [] {})
      : thread_([this, body = std::move(body), prepare = std::move(prepare)] {
          prepare();
          started_.set_value(gettid());
          body();
        }) {
    number_.wait();
  }

  [[nodiscard]] int number() const { return number_.get(); }
  void join() { thread_.join(); }

 private:
  std::promise<int> started_;
  std::shared_future<int> number_ = started_.get_future();
  std::jthread thread_;
};

}  // namespace stack_tests
