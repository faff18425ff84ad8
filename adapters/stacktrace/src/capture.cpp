// A reader takes a slot, writes a thread's number in it and signals that thread, whose handler fills the
// slot. The slots are static, so a late handler finds valid memory. There is no lock for a handler to wait
// on, or for `fork` to copy while it is held.

#include "capture.hpp"

#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <exception>
#include <stdexcept>
#include <string>
#include <thread>

namespace millrace::detail {
namespace {

struct stack_slot {
  /// Any other state is the number of the thread that is asked for its stack.
  enum : int { vacant = 0, filling = -1, filled = -2, abandoned = -3 };

  bool change(int from, int to) noexcept { return state.compare_exchange_strong(from, to); }

  std::atomic<int> state{vacant};  // Hands the rest to the handler while `filling`, and then to the reader.
  std::size_t depth = 0;
  bool passed_handler = false;
  std::array<std::uintptr_t, capture_depth> addresses{};
};

constinit std::array<stack_slot, 64> slots;

_Unwind_Reason_Code record_frame(_Unwind_Context* frame, void* destination) {
  stack_slot& slot = *static_cast<stack_slot*>(destination);
  int was_interrupted = 0;
  const std::uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
  if (address == 0) return _URC_END_OF_STACK;
  if (was_interrupted != 0 && !slot.passed_handler) {
    slot.passed_handler = true;
    slot.depth = 0;
  }
  // A return address may belong to the line after the call.
  slot.addresses[slot.depth++] = was_interrupted != 0 ? address : address - 1;
  return slot.depth == capture_depth ? _URC_END_OF_STACK : _URC_NO_REASON;
}

void fill(stack_slot& slot) noexcept {
  slot.depth = 0;
  slot.passed_handler = false;
  // A thread that throws is inside the unwinder already. It may hold the unwinder's lock, where that has one,
  // or have overwritten its saved registers in order to jump to a catch block.
  if (std::uncaught_exceptions() == 0) _Unwind_Backtrace(record_frame, &slot);
}

/// Answers every reader, since signals that are pending together arrive as one.
void answer_readers(int /*signal*/) {
  const int saved_errno = errno;
  const int self = gettid();
  for (stack_slot& slot : slots) {
    if (!slot.change(self, stack_slot::filling)) continue;
    fill(slot);
    if (!slot.change(stack_slot::filling, stack_slot::filled)) slot.state = stack_slot::vacant;
  }
  errno = saved_errno;
}

auto handler_of(int signal) noexcept {
  struct sigaction current{};
  sigaction(signal, nullptr, &current);
  return current.sa_handler;
}

/// False if this process has no such thread. The signal 0 only checks that.
bool signal_thread(int thread, int signal) noexcept { return tgkill(getpid(), thread, signal) == 0; }

void await_answer(const stack_slot& slot, int thread, std::chrono::milliseconds timeout) {
  using namespace std::chrono;
  const auto began = steady_clock::now();
  while (slot.state != stack_slot::filled && signal_thread(thread, 0) &&
         duration_cast<milliseconds>(steady_clock::now() - began) < timeout) {
    std::this_thread::sleep_for(100us);
  }
}

}  // namespace

void claim_signal(int signal) {
  const auto current = handler_of(signal);
  if (current != SIG_DFL && current != SIG_IGN && current != answer_readers) {
    throw std::invalid_argument("millrace: the program already handles signal " + std::to_string(signal) +
                                "; choose another with stack_options::signal");
  }
  // The unwinder sets itself up on its first use, which must not be in a handler.
  stack_slot rehearsal;
  fill(rehearsal);

  struct sigaction action{};
  action.sa_handler = answer_readers;
  action.sa_flags = SA_RESTART;
  sigemptyset(&action.sa_mask);
  sigaddset(&action.sa_mask, signal);
  sigaction(signal, &action, nullptr);
  pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
}

std::vector<std::uintptr_t> capture_stack(int thread, int signal, std::chrono::milliseconds timeout) {
  // If the program has taken the signal back, sending it could end the process.
  if (thread <= 0 || handler_of(signal) != answer_readers) return {};
  std::vector<std::uintptr_t> addresses;
  addresses.reserve(capture_depth);  // So that nothing throws while this has a slot.

  const auto slot = std::ranges::find_if(
      slots, [thread](stack_slot& next) { return next.change(stack_slot::vacant, thread); });
  if (slot == slots.end()) return {};
  if (signal_thread(thread, signal)) await_answer(*slot, thread, timeout);
  // A handler that has begun vacates an abandoned slot itself.
  if (slot->change(thread, stack_slot::vacant) || slot->change(stack_slot::filling, stack_slot::abandoned))
    return {};
  addresses.assign(slot->addresses.data(), slot->addresses.data() + slot->depth);
  slot->state = stack_slot::vacant;
  return addresses;
}

}  // namespace millrace::detail
