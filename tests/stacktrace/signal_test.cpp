// What the reader's signal does to a thread and to the program.

#include "stacktrace/stacks.hpp"
#include "support/gate.hpp"
#include "support/in_child.hpp"
#include "support/mentions.hpp"
#include "support/test_pool.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <memory>
#include <stdexcept>

namespace stack_tests {
namespace {

using namespace std::chrono_literals;
using millrace::test::eventually;
using millrace::test::expect_in_child;
using millrace::test::gate;
using millrace::test::mentions;
using millrace::test::test_pool;

void mask_signal(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGURG);
  pthread_sigmask(how, &signals, nullptr);
}

TEST(StackSignal, BadOptionsAreRefused) {
  for (const int signal : {0, -1, SIGKILL, SIGSEGV, SIGTERM, SIGRTMAX + 1})
    EXPECT_THROW((void)millrace::read_stacks({.signal = signal}), std::invalid_argument) << signal;
  EXPECT_THROW((void)millrace::read_stacks({.timeout = 0ms}), std::invalid_argument);
  EXPECT_THROW((void)millrace::read_stacks({.max_frames = 0}), std::invalid_argument);
  EXPECT_THROW((void)millrace::read_stacks({.max_frames = 257}), std::invalid_argument);
}

TEST(StackSignal, OneThatTheProgramHandlesIsRefusedAndLeftAlone) {
  void (*const own)(int) = [](int) {};
  const auto before = std::signal(SIGUSR2, own);
  try {
    (void)millrace::read_stacks({.signal = SIGUSR2});
    ADD_FAILURE() << "it took the signal";
  } catch (const std::invalid_argument& error) {
    EXPECT_TRUE(mentions(error.what(), "already handles signal"));
  }
  EXPECT_EQ(std::signal(SIGUSR2, before), own);
}

TEST(StackSignal, OneThatTheProgramTakesBackIsNotSent) {
  expect_in_child([] {
    const auto read =
        millrace::read_stacks({.signal = SIGRTMIN + 1, .timeout = std::chrono::milliseconds::max()});
    const bool worked = !read(gettid()).empty();
    std::signal(SIGRTMIN + 1, SIG_DFL);
    return worked && read(gettid()).empty();
  });
}

TEST(StackSignal, AThreadThatIsGoneHasNoFrames) {
  numbered_thread gone([] {});
  gone.join();
  const auto read = millrace::read_stacks({.timeout = std::chrono::milliseconds::max()});
  EXPECT_TRUE(read(gone.number()).empty());
  EXPECT_TRUE(read(0).empty());
  EXPECT_TRUE(read(-1).empty());
}

TEST(StackSignal, AThreadThatBlocksItTimesOutAndMayHandleItLate) {
  gate blocked;
  gate unblocked;
  numbered_thread deaf(
      [first = blocked.waiter(), second = unblocked.waiter()] {
        first();
        mask_signal(SIG_UNBLOCK);
        second();
      },
      [] { mask_signal(SIG_BLOCK); });
  // More often than there are slots, so that one lost each time would show.
  for (int round = 0; round < 100; ++round)
    EXPECT_TRUE(millrace::read_stacks({.timeout = 1ms})(deaf.number()).empty());
  blocked.open();
  EXPECT_TRUE(unblocked.await_arrivals());
  EXPECT_FALSE(patient_reader()(deaf.number()).empty());
  unblocked.open();
}

TEST(StackSignal, WorkersAnswerInAProgramThatHadBlockedIt) {
  mask_signal(SIG_BLOCK);
  const auto read = patient_reader();
  test_pool pool({.core_threads = 1, .stacks = read});
  const int worker = pool.submit([] { return gettid(); }).get();
  const millrace::test::blocker busy(pool);
  EXPECT_FALSE(read(worker).empty());
}

/// Fills its frames with bytes that are no address, so that a wrong step of the unwinder crashes.
[[gnu::noinline]] void throw_from_below(int levels) {
  std::array<char, 200> filler{};
  filler.fill(0x55);
  if (levels == 0) throw std::runtime_error("thrown");
  if (levels > 0) throw_from_below(levels - 1);
  asm volatile("" : : "r"(filler.data()) : "memory");
}

TEST(StackSignal, AThreadThatThrowsAndAllocatesIsUnharmed) {
  const auto read = patient_reader(1);
  std::atomic<bool> done = false;
  gate finished;
  numbered_thread busy([&, linger = finished.waiter()] {
    while (!done) {
      try {
        [[maybe_unused]] const std::string cleaned_up(100, 'x');
        throw_from_below(2);
      } catch (const std::runtime_error&) {
        // Ignored: only the unwinding matters.
      }
    }
    linger();
  });
  for (int round = 0; round < 2000; ++round) read(busy.number());
  done = true;
  EXPECT_TRUE(finished.await_arrivals());
  EXPECT_EQ(read(busy.number()).size(), 1U);
  finished.open();
}

TEST(StackSignal, AThreadHasNoFramesUntilItsExceptionIsCaught) {
  gate unwinding;
  gate caught;
  numbered_thread thrower([first = unwinding.waiter(), second = caught.waiter()] {
    try {
      const std::shared_ptr<void> cleanup(nullptr, [&](void*) { first(); });
      throw_from_below(0);
    } catch (const std::runtime_error&) {
      second();
    }
  });
  EXPECT_TRUE(unwinding.await_arrivals());
  EXPECT_TRUE(patient_reader()(thrower.number()).empty());
  unwinding.open();
  EXPECT_TRUE(caught.await_arrivals());
  EXPECT_FALSE(patient_reader()(thrower.number()).empty());
  caught.open();
}

TEST(StackSignal, ErrnoIsKept) {
  const auto read = patient_reader();
  std::atomic<bool> ready = false, done = false;
  int afterwards = 0;
  numbered_thread spinning([&] {
    errno = EDOM;
    for (ready = true; !done;) {
    }
    afterwards = errno;
  });
  EXPECT_TRUE(eventually([&] { return ready.load(); }));
  EXPECT_FALSE(read(spinning.number()).empty());
  done = true;
  spinning.join();
  EXPECT_EQ(afterwards, EDOM);
}

TEST(StackSignal, AForkedChildReadsItsOwnThreadsAndNotItsParents) {
  expect_in_child([] {
    const auto read = patient_reader();
    const int parent = gettid();
    if (read(parent).empty()) return false;
    if (fork() == 0) std::_Exit(read(parent).empty() && !read(gettid()).empty() ? 0 : 1);
    int status = -1;
    wait(&status);
    return status == 0;
  });
}

/// Reads the stack of a thread that is blocked in `call` on a socket, and then makes the socket readable.
/// Returns the error with which the call failed, or 0.
int error_of_blocked(const std::function<long(int socket)>& call) {
  std::array<int, 2> sockets{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()), 0);
  const auto read = patient_reader();
  std::atomic<bool> calling = false;
  int error = 0;
  gate returned;
  numbered_thread blocked([&, linger = returned.waiter()] {
    calling = true;
    error = call(sockets[0]) < 0 ? errno : 0;
    linger();
  });
  EXPECT_TRUE(eventually([&] { return calling && is_asleep(blocked.number()); }));
  EXPECT_FALSE(read(blocked.number()).empty());
  EXPECT_EQ(write(sockets[1], "x", 1), 1);
  returned.open();
  blocked.join();
  for (const int socket : sockets) close(socket);
  return error;
}

long receive_byte(int socket) {
  char byte = 0;
  return recv(socket, &byte, 1, 0);
}

TEST(StackSignal, ABlockedReceiveGoesOn) { EXPECT_EQ(error_of_blocked(receive_byte), 0); }

TEST(StackSignal, CallsThatLinuxNeverRestartsAreInterrupted) {
  const auto receive_with_timeout = [](int socket) {
    const timeval limit{.tv_sec = 60, .tv_usec = 0};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    return receive_byte(socket);
  };
  const auto poll_socket = [](int socket) {
    pollfd wanted{.fd = socket, .events = POLLIN, .revents = 0};
    return poll(&wanted, 1, -1);
  };
  EXPECT_EQ(error_of_blocked(receive_with_timeout), EINTR);
  EXPECT_EQ(error_of_blocked(poll_socket), EINTR);
  EXPECT_EQ(error_of_blocked([](int) { return usleep(20'000'000); }), EINTR);
}

}  // namespace
}  // namespace stack_tests
