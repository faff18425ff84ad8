// Pools that are destroyed, or left to a forked child, with Asio's objects about.

#include "support/child_process.hpp"
#include "support/gate.hpp"

#include <millrace/millrace.hpp>

#include <algorithm>
#include <atomic>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <future>
#include <memory>
#include <thread>

namespace millrace::test {
namespace {

using AsioProcess = InChildProcess;

boost::asio::awaitable<void> hold_across_a_suspension(std::shared_ptr<thread_pool_executor> pool) {
  co_await boost::asio::post(pool->get_executor(), boost::asio::use_awaitable);
}

boost::asio::awaitable<void> await_a_task_of(thread_pool_executor* other) {
  co_await other->submit([] {}, boost::asio::use_awaitable);
}

TEST_F(AsioProcess, ACoroutineTaskThatIsItsPoolsLastOwnerIsNamed) {
  expect_abort(
      [] {
        auto pool = std::make_shared<thread_pool_executor>(1);
        std::promise<void> released;
        pool->execute([&] { released.get_future().wait(); });
        pool->execute([pool] { return hold_across_a_suspension(pool); });
        pool.reset();
        released.set_value();
        ::pause();
        return true;
      },
      "destroyed by one of its own coroutine tasks");
}

TEST_F(AsioProcess, APoolMayGoOnceItsCoroutineHasHeardFromAnother) {
  expect_success([] {
    thread_pool_executor other(1);
    for (int round = 0; round < 300; ++round) {
      thread_pool_executor pool(1);
      pool.submit([&] { return await_a_task_of(&other); }).get();
    }
    return true;
  });
}

TEST_F(AsioProcess, AForkedChildMayDestroyAPoolThatPolls) {
  expect_success([] {
    auto pool = std::make_unique<thread_pool_executor>(1);
    std::promise<void> fired;
    {
      boost::asio::steady_timer timer(*pool, std::chrono::milliseconds(1));
      timer.async_wait([&](boost::system::error_code /*outcome*/) { fired.set_value(); });
      fired.get_future().wait();
    }
    if (!pool->wait_idle(std::chrono::seconds(seconds_to_live))) return false;
    return holds_after_fork([&] {
      pool.reset();
      return true;
    });
  });
}

TEST_F(AsioProcess, APoolWithATimerAndNoWorkerIsStillItsParents) {
  expect_success(
      [] {
        thread_pool_executor pool(1);
        boost::asio::steady_timer timer(pool, std::chrono::hours(1));
        return holds_after_fork([&] {
          timer.async_wait([](boost::system::error_code /*outcome*/) {});
          try {
            pool.execute([] {});
          } catch (const std::logic_error&) {
            return true;
          }
          return false;
        });
      },
      "will never complete in the child");
}

TEST_F(AsioProcess, ADaemonMayMakeItsFirstTimerInTheChild) {
  if (!forked_child_may_start_threads) GTEST_SKIP() << "this sanitizer does not allow it";
  expect_success([] {
    thread_pool_executor pool(2);
    const auto guard = boost::asio::make_work_guard(pool);
    return holds_after_fork([&] {
      std::promise<void> fired;
      boost::asio::steady_timer timer(pool, std::chrono::milliseconds(1));
      timer.async_wait([&](boost::system::error_code /*outcome*/) { fired.set_value(); });
      fired.get_future().wait();
      return pool.wait_idle(std::chrono::seconds(seconds_to_live));
    });
  });
}

// In a child process, since the services of such a pool are leaked.
TEST_F(AsioProcess, AHandlerOfThePoolsIoContextMayDestroyThePool) {
  expect_success([] {
    for (const int workers : {0, 1, 2}) {
      auto pool = std::make_unique<thread_pool_executor>(std::max(workers, 1));
      if (workers != 0) pool->prestart_core_threads();
      gate posted;
      gate destroyed;
      boost::asio::post(pool->get_io_context(), [&, wait = posted.waiter()] {
        wait();
        pool.reset();
        destroyed.open();
      });
      posted.open();
      destroyed.waiter()();
    }
    ::_exit(0);
    return false;
  });
}

/// Waits for a callback that runs on the completion thread of `pool`.
void use_completion_thread(thread_pool_executor& pool) {
  std::promise<void> told;
  auto heard = told.get_future();
  pool.async_execute(
      [] {}, [told = std::move(told)](boost::system::error_code /*outcome*/) mutable { told.set_value(); });
  heard.wait();
}

/// The same, on the thread for callbacks that belong to no pool.
bool use_shared_completion_thread() {
  thread_pool_executor pool(1);
  auto result = pool.submit([] {});
  result.wait();
  std::promise<void> told;
  auto heard = told.get_future();
  std::move(result)(
      [told = std::move(told)](const std::exception_ptr& /*error*/) mutable { told.set_value(); });
  heard.wait();
  return true;
}

TEST_F(AsioProcess, AForkedChildHasCompletionThreadsOfItsOwn) {
  if (!forked_child_may_start_threads) GTEST_SKIP() << "this sanitizer does not allow it";
  expect_success([] {
    auto parents = std::make_unique<thread_pool_executor>(1);
    use_completion_thread(*parents);
    return use_shared_completion_thread() && holds_after_fork([&] {
             thread_pool_executor own(2);
             own.prestart_core_threads();
             parents.reset();
             return use_shared_completion_thread();
           });
  });
}

#ifdef __GLIBC__  // Elsewhere, a destructor cannot tell that exit() called it.
TEST_F(AsioProcess, ATaskMayExitWhileACallbackWaitsForIt) {
  expect_success([] {
    static thread_pool_executor pool(1);
    gate hold;
    auto exiting = pool.submit([wait = hold.waiter()] {
      wait();
      std::exit(0);  // NOLINT(concurrency-mt-unsafe)
    });
    pool.async_execute([] {},
                       [&](boost::system::error_code /*outcome*/) {
                         hold.open();
                         exiting.wait();
                       });
    ::pause();
    return false;
  });
}
#endif

TEST_F(AsioProcess, ATaskMayDestroyItsPoolWhileACallbackWaitsForIt) {
  expect_success([] {
    auto pool = std::make_unique<thread_pool_executor>(1);
    gate submitted;
    std::promise<void> told;
    auto heard = told.get_future();
    auto destroying = pool->submit([&pool, wait = submitted.waiter()] {
      wait();
      pool.reset();
    });
    pool->async_execute([] {},
                        [destroying = std::move(destroying),
                         told = std::move(told)](boost::system::error_code /*outcome*/) mutable {
                          destroying.wait();
                          told.set_value();
                        });
    submitted.open();
    heard.wait();
    return true;
  });
}

/// A handler of which the sender is slow to destroy what it has moved from.
class slow_remains {
 public:
  struct record {
    std::atomic<bool> called{false};
    std::atomic<std::thread::id> sender;
    std::atomic<int> being_destroyed{0};
  };

  explicit slow_remains(record& shared) : shared_(&shared) {}
  slow_remains(slow_remains&& other) noexcept : shared_(other.shared_) {
    if (std::this_thread::get_id() == shared_->sender.load() && !std::exchange(other.lingers_, true)) {
      ++shared_->being_destroyed;
    }
  }
  slow_remains& operator=(slow_remains&&) = delete;
  ~slow_remains() {
    if (!lingers_) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(30));  // The destructor has its chance to be early.
    --shared_->being_destroyed;
  }

  void operator()(const auto& /*outcome*/) const { shared_->called = true; }

 private:
  record* shared_;
  bool lingers_ = false;
};

void keep_busy(const boost::asio::strand<thread_pool_executor::executor_type>& strand,
               const std::atomic<bool>& done) {
  if (!done) boost::asio::post(strand, [strand, &done] { keep_busy(strand, done); });
}

/// `start` gives the handler to a pool whose only worker is stuck, and which will complete it on a strand of
/// another. Was that one's destructor the last to finish?
bool outlasts_the_sender(auto start) {
  slow_remains::record shared;
  thread_pool_executor sender({.core_threads = 1, .max_threads = 1, .queue_capacity = 1});
  const std::thread::id worker = sender.submit([] { return std::this_thread::get_id(); }).get();
  blocker stuck(sender);
  auto pool = std::make_unique<thread_pool_executor>(1);
  {
    const auto strand = boost::asio::make_strand(*pool);
    // Keeps the strand locked until the completion is in it, so that nothing is posted to the pool.
    keep_busy(strand, shared.called);
    start(sender, boost::asio::bind_executor(strand, slow_remains(shared)));
  }
  shared.sender = worker;
  stuck.open();
  if (!eventually([&] { return shared.called.load(); })) return false;
  pool.reset();
  return shared.being_destroyed == 0;
}

TEST_F(AsioProcess, APoolOutlastsTheSenderOfAResultToItsBusyStrand) {
  expect_success([] {
    return outlasts_the_sender(
        [](thread_pool_executor& sender, auto handler) { sender.submit([] {}, std::move(handler)); });
  });
}

TEST_F(AsioProcess, APoolOutlastsTheSenderOfAnAdmission) {
  expect_success([] {
    return outlasts_the_sender([](thread_pool_executor& sender, auto handler) {
      sender.execute([] {});
      sender.async_execute([] {}, std::move(handler));
    });
  });
}

class watched_service final : public boost::asio::execution_context::service {
 public:
  static inline boost::asio::execution_context::id id;
  explicit watched_service(boost::asio::execution_context& owner) : service(owner) {}
  ~watched_service() override { on_destruction(); }

  std::function<void()> on_destruction;

 private:
  void shutdown() override {}
};

TEST_F(AsioProcess, TheDestructorWaitsForTheCallbackOfAStrandsDroppedTask) {
  expect_success([] {
    std::atomic<bool> finished{false};
    auto pool = std::make_unique<thread_pool_executor>(1);
    bool service_outlasted = false;
    boost::asio::use_service<watched_service>(*pool).on_destruction = [&] { service_outlasted = finished; };
    {
      const blocker stuck(*pool);
      const bounded_strand strand(*pool, 4);
      strand.submit([] {},
                    [strand, &finished](const std::exception_ptr& /*error*/) {
                      std::this_thread::sleep_for(
                          std::chrono::milliseconds(100));  // The destructor's chance to be early.
                      finished = true;
                    });
      pool->stop();
    }
    pool.reset();
    return service_outlasted;
  });
}

}  // namespace
}  // namespace millrace::test
