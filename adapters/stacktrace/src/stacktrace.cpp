#include <millrace/stacktrace.hpp>

#include "capture.hpp"
#include "symbols.hpp"
#include "worker_frames.hpp"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace millrace {
namespace {

void check(const stack_options& options) {
  const int signal = options.signal;
  if (signal != SIGURG && signal != SIGUSR1 && signal != SIGUSR2 && (signal < SIGRTMIN || signal > SIGRTMAX))
    throw std::invalid_argument(
        "millrace: stack_options::signal must be SIGURG, SIGUSR1, SIGUSR2 or real-time");
  if (options.timeout.count() <= 0)
    throw std::invalid_argument("millrace: stack_options::timeout must be positive");
  if (options.max_frames == 0 || options.max_frames > detail::capture_depth)
    throw std::invalid_argument("millrace: stack_options::max_frames must be from 1 to 256");
}

/// The lambda below and its wrappers, which a tail call may have left out.
bool is_reader_frame(const detail::resolved_frame& frame) {
  return frame.symbol.find("millrace::read_stacks(") != std::string::npos;
}

/// Not inlined, so that a thread that reads its own stack can tell where the reader's frames end.
[[gnu::noinline]] std::vector<stack_frame> read_stack(int thread, const stack_options& options) {
  std::vector<std::uintptr_t> addresses = detail::capture_stack(thread, options.signal, options.timeout);
  const auto caller =
      std::ranges::find(addresses, reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)) - 1);
  if (thread == gettid() && caller != addresses.end()) addresses.erase(addresses.begin(), caller);

  std::vector<detail::resolved_frame> frames;
  for (const std::uintptr_t address : addresses) detail::resolve_address(address, frames);
  std::erase_if(frames, is_reader_frame);
  detail::drop_worker_frames(frames);
  frames.resize(std::min(frames.size(), options.max_frames));

  std::vector<stack_frame> stack;
  stack.reserve(frames.size());
  for (detail::resolved_frame& frame : frames) stack.push_back(std::move(frame.shown));
  return stack;
}

}  // namespace

stack_reader read_stacks(stack_options options) {
  check(options);
  detail::claim_signal(options.signal);
  return [options](int thread) { return read_stack(thread, options); };
}

}  // namespace millrace
