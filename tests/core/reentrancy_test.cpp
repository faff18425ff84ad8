// User code never runs under a pool lock, so it may use the pool from wherever the pool calls it.

#include "support/load.hpp"

#include <atomic>
#include <stdexcept>
#include <stop_token>
#include <tuple>

namespace millrace::test {
namespace {

using boost::system::error_code;

class Reentrancy : public testing::Test {
 protected:
  /// Hangs if the caller holds a lock that these calls need.
  void use_pool() {
    EXPECT_LE(pool->stats().pool_size, pool->config().max_threads);
    EXPECT_LE(pool->dump().workers.size(), thread_limit);
    pool->reconfigure({.keep_alive = 1h});
    pool->purge();
    pool->post(nothing);
    std::ignore = pool->try_execute(nothing);
    ++uses;
  }

  /// A function whose destructor uses the pool.
  auto with_capture() {
    return [capture = on_destruction([this] { use_pool(); })] {};
  }

  void start(pool_options options) {
    owner = std::make_unique<test_pool>(std::move(options));
    pool = owner.get();
  }

  [[nodiscard]] bool used(int times) const {
    return eventually([&] { return uses == times; });
  }

  std::atomic<int> uses{0};
  test_pool* pool = nullptr;  // Stays set while the pool is being destroyed.
  std::unique_ptr<test_pool> owner;
};

TEST_F(Reentrancy, FromTasksHandlersAndTheirDestructors) {
  start(one_worker());
  pool->execute([this] { use_pool(); });
  pool->post([this] { use_pool(); });
  pool->execute(with_capture());
  pool->submit(with_capture());
  pool->post(with_capture());
  EXPECT_TRUE(used(5));
}

TEST_F(Reentrancy, FromTheDestructorOfARefusedTask) {
  start(one_worker(handoff));
  const blocker busy(*pool);
  EXPECT_THROW(pool->execute(with_capture()), rejected_execution);
  pool->reconfigure({.on_full = rejection::discard()});
  pool->submit(with_capture());
  EXPECT_TRUE(used(2));
}

TEST_F(Reentrancy, FromTheDestructorOfAnEvictedTask) {
  start(one_worker(2, rejection::discard_oldest()));
  const blocker busy(*pool);
  pool->execute(with_capture());
  pool->submit(with_capture());
  pool->execute(nothing);
  pool->execute(nothing);
  EXPECT_TRUE(used(2));
  EXPECT_EQ(pool->stats().queue_size, 2U);
}

TEST_F(Reentrancy, FromTheDestructorOfACancelledOrAbandonedTask) {
  start(one_worker());
  const blocker busy(*pool);
  EXPECT_TRUE(pool->submit(with_capture()).cancel());
  pool->execute(with_capture());
  pool->submit(with_capture());
  pool->stop();
  EXPECT_TRUE(used(3));
}

TEST_F(Reentrancy, FromTheDestructorOfAResultThatNobodyTook) {
  start(one_worker());
  blocker busy(*pool);
  pool->submit([this] { return with_capture(); });
  busy.open();
  EXPECT_TRUE(used(1));
}

TEST_F(Reentrancy, FromTheCopyConstructorOfAFunction) {
  struct function {
    explicit function(std::function<void()> action) : on_copy(std::move(action)) {}
    function(const function& other) { other.on_copy(); }
    void operator()() const {}
    std::function<void()> on_copy;
  };
  start(one_worker());
  const function original([this] { use_pool(); });
  EXPECT_FALSE(pool->try_execute(original));
  EXPECT_FALSE(pool->try_execute(original));
  pool->execute(original);
  EXPECT_TRUE(used(3));
}

TEST_F(Reentrancy, FromRejectionPoliciesAndTheirDestructors) {
  start(one_worker(handoff));
  const blocker busy(*pool);
  pool->reconfigure(
      {.on_full = rejection::custom([this, capture = with_capture()](task, error_code) { use_pool(); })});
  pool->execute(nothing);
  pool->reconfigure({.on_full = rejection::caller_runs()});
  pool->execute([this] { use_pool(); });
  EXPECT_TRUE(used(3));
}

TEST_F(Reentrancy, FromAThreadFactoryAndItsDestructor) {
  start(one_worker());
  pool->reconfigure({.threads = [this, capture = with_capture()](const std::string& /*name*/, task body) {
    use_pool();
    return std::thread(std::move(body));
  }});
  EXPECT_FALSE(error_of(pool->submit(nothing)));
  pool->reconfigure({.threads = native_threads()});
  EXPECT_TRUE(used(2));
}

TEST_F(Reentrancy, FromOnUncaught) {
  start({.core_threads = 1, .on_uncaught = [this](const std::exception_ptr&) { use_pool(); }});
  pool->execute([] { throw std::domain_error("mine"); });
  EXPECT_TRUE(used(1));
}

TEST_F(Reentrancy, FromStopCallbacks) {
  start({.core_threads = 2});
  gate held;
  const auto listen = [this, wait = held.waiter()](const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { use_pool(); });
    wait();
  };
  auto cancelled = pool->submit(listen);
  pool->execute(listen);
  const std::stop_callback on_shutdown(pool->shutdown_token(), [this] { use_pool(); });
  ASSERT_TRUE(held.await_arrivals(2));
  cancelled.cancel();
  pool->stop();
  EXPECT_TRUE(used(3));
}

TEST_F(Reentrancy, FromLifeCycleHooks) {
  struct hooks : observer {
    void on_thread_start() override { action(); }
    void on_thread_exit() override { action(); }
    void on_terminated() override { action(); }
    std::function<void()> action;
  };
  const auto calls = std::make_shared<hooks>();
  calls->action = [this] { use_pool(); };
  start({.core_threads = 1, .observers = {calls}});
  pool->submit(nothing).get();
  pool->stop();
  ASSERT_TRUE(pool->await_termination(patience));
  EXPECT_TRUE(used(3));
}

TEST(SubmittingFactory, DoesNotWaitForRoomThatItsOwnThreadWouldGive) {
  test_pool pool(one_worker(handoff, rejection::wait()));
  std::vector<std::jthread> producers;
  blocker busy(pool);
  producers.emplace_back([&] { pool.execute(nothing); });
  ASSERT_TRUE(reaches(pool, &pool_stats::waiting_producers, 1));
  // Raising the maximum lets the waiter in on this thread, which starts a worker for it.
  pool.reconfigure({.max_threads = 2, .threads = [&](const std::string& /*name*/, task body) {
                      pool.execute(nothing);
                      return std::thread(std::move(body));
                    }});
  EXPECT_TRUE(reaches(pool, &pool_stats::completed, 1));
  EXPECT_EQ(pool.stats().ran_in_caller, 1U);
}

TEST(StuckFactory, HoldsUpOnlyTheSubmitterThatCalledIt) {
  test_pool pool({.core_threads = 1, .max_threads = 2, .queue_capacity = 1});
  blocker busy(pool);
  pool.execute(nothing);
  std::jthread submitter;
  gate starting;
  pool.reconfigure({.threads = [wait = starting.waiter()](const std::string& /*name*/, task body) {
    wait();
    return std::thread(std::move(body));
  }});
  submitter = std::jthread([&] { pool.execute(nothing); });
  ASSERT_TRUE(starting.await_arrivals());

  busy.open();
  ASSERT_TRUE(reaches(pool, &pool_stats::completed, 2));
  EXPECT_FALSE(error_of(pool.submit(nothing)));
  pool.shutdown();
  EXPECT_FALSE(pool.await_termination(1ms));
  starting.open();
  ASSERT_TRUE(pool.await_termination(patience));
  submitter.join();
  EXPECT_EQ(pool.stats().completed, 4U);
}

}  // namespace
}  // namespace millrace::test
