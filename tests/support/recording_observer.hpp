#pragma once

#include "support/journal.hpp"

#include <millrace/observer.hpp>

#include <boost/system/error_code.hpp>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <source_location>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace millrace::test {

enum class hook : std::uint8_t {
  before_execute,
  after_execute,
  dropped,
  thread_start,
  thread_exit,
  terminated
};

struct hook_call {
  hook kind{};
  std::string name{};
  std::source_location origin{};
  bool is_handler = false;
  std::exception_ptr error{};          ///< Of `after_execute`.
  boost::system::error_code reason{};  ///< Of `dropped`.
  std::thread::id thread = std::this_thread::get_id();
};

/// Keeps every call of a hook, in order.
class recording_observer : public observer {
 public:
  void before_execute(const task_info& work) override { record(hook::before_execute, work, nullptr, {}); }
  void after_execute(const task_info& work, std::exception_ptr error) override {
    record(hook::after_execute, work, std::move(error), {});
  }
  void on_dropped(const task_info& work, boost::system::error_code reason) override {
    record(hook::dropped, work, nullptr, reason);
  }
  void on_thread_start() override { calls_.add({.kind = hook::thread_start}); }
  void on_thread_exit() override { calls_.add({.kind = hook::thread_exit}); }
  void on_terminated() override { calls_.add({.kind = hook::terminated}); }

  [[nodiscard]] std::vector<hook_call> calls() const { return calls_.entries(); }

  [[nodiscard]] std::vector<hook_call> calls(hook kind) const {
    std::vector<hook_call> matching = calls();
    std::erase_if(matching, [kind](const hook_call& call) { return call.kind != kind; });
    return matching;
  }

  [[nodiscard]] std::size_t count(hook kind) const { return calls(kind).size(); }

 private:
  void record(hook kind, const task_info& work, std::exception_ptr error, boost::system::error_code reason) {
    calls_.add({kind, std::string(work.name), work.origin, work.is_handler, std::move(error), reason});
  }

  journal<hook_call> calls_;
};

}  // namespace millrace::test
