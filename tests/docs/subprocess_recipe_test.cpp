// The recipe for a subprocess in docs/guide/recipes.md.

#include "support/asio_harness.hpp"

#include <sys/wait.h>
#include <boost/asio/read.hpp>
#include <boost/asio/readable_pipe.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/version.hpp>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#if BOOST_VERSION < 108600  // Later, this must match the compiled library.
#define BOOST_PROCESS_USE_STD_FS
// With that macro, Boost.Process uses these without including them.
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
#endif
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/stdio.hpp>

namespace millrace::test::subprocess_recipe {
namespace {

namespace bp = boost::process::v2;

bp::process launch(const std::string& path, const std::vector<std::string>& args, asio::readable_pipe& out) {
  asio::io_context idle;  // Launching calls notify_fork(), which is unsafe on a context that is running.
  bp::process child(idle, path, args, bp::process_stdio{.in = nullptr, .out = out, .err = {}});
  return bp::process(out.get_executor(), child.detach().id());
}

asio::awaitable<std::string> output_of(std::string path, std::vector<std::string> args) {
  asio::readable_pipe pipe(co_await asio::this_coro::executor);
  bp::process child = launch(path, args, pipe);  // Its destructor kills a child that is still running.
  std::string output;
  boost::system::error_code end;
  co_await asio::async_read(pipe, asio::dynamic_buffer(output, 1024 * 1024),
                            asio::redirect_error(asio::use_awaitable, end));
  if (end != asio::error::eof) throw boost::system::system_error(end ? end : asio::error::message_size);
  const int status = co_await child.async_wait(asio::use_awaitable);
  if (status != 0) throw std::runtime_error(path + " ended with status " + std::to_string(status));
  co_return output;
}

millrace::future<std::string> run_tool(millrace::thread_pool_executor& pool, const std::string& path,
                                       const std::vector<std::string>& args) {
  return pool.submit({.timeout = 10s}, [path, args] { return output_of(path, args); });
}

future<std::string> run_script(thread_pool_executor& pool, const std::string& script) {
  return run_tool(pool, "/bin/sh", {"-c", script});
}

/// Counts one that has ended and has not been reaped.
bool has_child() {
  siginfo_t info{};
  return ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

class SubprocessRecipe : public testing::Test {
 protected:
  ~SubprocessRecipe() override {
    pool.stop();
    pool.join();
    EXPECT_FALSE(has_child());
  }

  future<std::string> start(const std::string& script) {
    future<std::string> result = run_script(pool, script);
    EXPECT_TRUE(eventually(has_child));
    return result;
  }

  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  thread_pool_executor pool{{.core_threads = 1, .clock = clock, .max_coroutines = 1}};
};

TEST_F(SubprocessRecipe, GivesTheOutput) {
  EXPECT_EQ(run_script(pool, "echo one; cat; echo two").get(), "one\ntwo\n");
}

TEST_F(SubprocessRecipe, ThrowsIfTheChildFails) {
  EXPECT_EQ(message_thrown_by([&] { run_script(pool, "exit 3").get(); }), "/bin/sh ended with status 3");
}

TEST_F(SubprocessRecipe, EndsAChildThatSaysTooMuch) {
  EXPECT_EQ(error_of(run_script(pool, "exec yes")), asio::error::message_size);
}

TEST_F(SubprocessRecipe, HoldsNoWorkerAndIsBoundedByMaxCoroutines) {
  const future<std::string> running = start("exec sleep 100");
  EXPECT_EQ(error_of(pool.submit(answer)), success);
  EXPECT_EQ(error_thrown_by([&] { return run_script(pool, "true"); }), errc::saturated);
}

TEST_F(SubprocessRecipe, CancellingEndsTheChild) {
  future<std::string> running = start("exec sleep 100");
  running.cancel();
  EXPECT_EQ(error_of(running), asio::error::operation_aborted);
  EXPECT_FALSE(has_child());
}

TEST_F(SubprocessRecipe, TheTimeoutEndsTheChildEvenIfItHasClosedItsOutput) {
  future<std::string> running = start("exec sleep 100 >&-");
  clock->advance(10s);
  EXPECT_EQ(error_of(running), asio::error::timed_out);
  EXPECT_TRUE(eventually([] { return !has_child(); }));
}

}  // namespace
}  // namespace millrace::test::subprocess_recipe
