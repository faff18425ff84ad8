#include "support/asio_harness.hpp"
#include "support/in_child.hpp"

#include <millrace/limiter.hpp>

#include <sys/resource.h>
#include <boost/asio/bind_executor.hpp>
#include <vector>

namespace millrace::test {
namespace {

TEST(LimiterWithoutDescriptors, NeedsATimerOnlyToWaitAndReportsTheLackOfOne) {
  expect_in_child([] {
    limiter slots({.capacity = 1});
    asio::io_context io;
    const rlimit none{};
    if (setrlimit(RLIMIT_NOFILE, &none) != 0) return false;
    std::vector<error_code> outcomes;
    const auto note = [&](error_code error, limiter::permit /*granted*/) { outcomes.push_back(error); };
    slots.async_acquire(1, 1h, asio::bind_executor(io, note));
    slots.async_acquire(1, 1h, asio::bind_executor(io, note));
    io.poll();
    return outcomes == std::vector<error_code>{success, errc::no_thread} && slots.stats().rejected == 1;
  });
}

}  // namespace
}  // namespace millrace::test
