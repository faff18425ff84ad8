// Child processes, files, and the threads and descriptors that I/O costs.

#include "io/sockets.hpp"
#include "support/asio_harness.hpp"
#include "support/new_entries.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/stream_file.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/version.hpp>
#include <filesystem>
#include <list>
#include <string>
#include <utility>

#define BOOST_PROCESS_USE_STD_FS
#if BOOST_VERSION >= 108600
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/async.hpp>
#include <boost/process/v1/async_pipe.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/io.hpp>
namespace process_v1 = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/async.hpp>
#include <boost/process/async_pipe.hpp>
#include <boost/process/child.hpp>
#include <boost/process/io.hpp>
namespace process_v1 = boost::process;
#endif

namespace millrace::test {
namespace {

/// A shell that waits for a line, prints its number, and exits with it.
struct numbered_child {
  numbered_child(asio::io_context& io, int number)
      : pipe(io),
        child("/bin/sh", "-c", "read line; echo child $0; exit $0", std::to_string(number),
              process_v1::std_in<input, process_v1::std_out> pipe, io,
              process_v1::on_exit([this](int code, const std::error_code& /*error*/) { status = code; })) {
    asio::async_read(pipe, asio::dynamic_buffer(output),
                     [this](error_code code, std::size_t /*size*/) { end = code; });
  }

  std::string output;
  error_code end;
  int status = -1;
  process_v1::pipe input;
  process_v1::async_pipe pipe;
  process_v1::child child;
};

TEST(BoostProcess, RunsChildrenAndReadsTheirPipesOnThePool) {
  thread_pool_executor pool(2);
  std::list<numbered_child> children;
  pool.submit([&] {
        for (int number = 0; number < 8; ++number) children.emplace_back(pool.get_io_context(), number);
      })
      .get();
  // In newer Boost, starting a child races with the exit of another on any context that is running.
  ASSERT_TRUE(pool.wait_idle(patience));
  for (numbered_child& each : children) each.input.write("\n", 1);
  pool.join();
  int number = 0;
  for (const numbered_child& each : children) {
    EXPECT_EQ(each.output, "child " + std::to_string(number) + "\n");
    EXPECT_EQ(each.end, asio::error::eof);
    EXPECT_EQ(each.status, number++);
  }
}

asio::awaitable<void> hop(int times) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  for (; times != 0; --times) co_await asio::post(executor, asio::use_awaitable);
}

TEST(IoOnDemand, CoroutineTasksStartNoThreadAndOpenNoDescriptor) {
  const new_entries threads("/proc/self/task");
  const new_entries descriptors("/proc/self/fd");
  thread_pool_executor pool(1);
  pool.submit([] { return hop(30'000); }).get();
  EXPECT_EQ(threads.get().size(), 1U);
  EXPECT_EQ(descriptors.get().size(), 0U);
}

TEST(IoOnDemand, AWorkGuardStartsNoThread) {
  const new_entries threads("/proc/self/task");
  thread_pool_executor pool(1);
  const auto guard = asio::make_work_guard(pool);
  EXPECT_EQ(threads.get().size(), 0U);
}

TEST(IoOnDemand, AFirstTimerCompletesAfterThePoolHasGivenUpLookingForOne) {
  const new_entries descriptors("/proc/self/fd");
  thread_pool_executor pool(1);
  value_of(asio::co_spawn(pool, hop(30'000), asio::use_future));
  EXPECT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(descriptors.get().size(), 0U);
  for (int round = 0; round < 3; ++round) value_of(asio::co_spawn(pool, pause(1ms), asio::use_future));
}

#ifdef BOOST_ASIO_HAS_FILE

using file_outcome = std::pair<error_code, std::string>;

template <class Pool>
file_outcome read_file(const char* path) {
  Pool pool(1);
  asio::stream_file file(pool, path, asio::stream_file::read_only);
  file_outcome outcome{{}, std::string(64, ' ')};
  file.async_read_some(asio::buffer(outcome.second), [&](error_code code, std::size_t size) {
    outcome.first = code;
    outcome.second.resize(size);
  });
  pool.join();
  return outcome;
}

template <class Pool>
error_code write_file(const char* path) {
  Pool pool(1);
  asio::stream_file file(pool, path, asio::stream_file::write_only);
  error_code outcome = asio::error::in_progress;
  asio::async_write(file, asio::buffer("text", 4),
                    [&](error_code code, std::size_t /*size*/) { outcome = code; });
  pool.join();
  return outcome;
}

TEST(IoFiles, AReadGivesWhatAsiosPoolGives) {
  const file_outcome read = read_file<thread_pool_executor>("/proc/self/exe");
  EXPECT_EQ(read, read_file<asio::thread_pool>("/proc/self/exe"));
  EXPECT_EQ(read.second.size(), 64U);
  EXPECT_EQ(read_file<thread_pool_executor>("/dev/null").first, asio::error::eof);
}

TEST(IoFiles, AWriteThatFailsSaysSo) {
  EXPECT_EQ(write_file<thread_pool_executor>("/dev/full"), boost::system::errc::no_space_on_device);
  EXPECT_EQ(write_file<thread_pool_executor>("/dev/null"), success);
}

#endif

}  // namespace
}  // namespace millrace::test
