// An admin server that the scripts beside this file steer through stdin: one command to a line, each answered
// by one line. Names are in hexadecimal, so that they can hold any byte.
//
//   admin_fixture [TOKEN [PORT]]

#include <millrace/admin.hpp>
#include <millrace/detail/limiter_base.hpp>
#include <millrace/errors.hpp>
#include <millrace/scheduled_thread_pool_executor.hpp>
#include <millrace/this_task.hpp>

#include <boost/algorithm/hex.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <cstdint>
#include <exception>
#include <future>
#include <iostream>
#include <latch>
#include <map>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

using namespace std::chrono_literals;
using task_pool = millrace::scheduled_thread_pool_executor;

class fixture {
 public:
  explicit fixture(millrace::admin_options options) {
    server_.emplace(std::move(options));
    std::cout << server_->url() << '\n' << std::flush;
  }
  fixture(const fixture&) = delete;
  fixture& operator=(const fixture&) = delete;
  ~fixture() {
    for (auto& entry : pools_) entry.second->stop();
  }

  std::string obey(const std::string& command, const std::string& name, const std::string& task) {
    if (command == "create") {
      create({.name = name, .core_threads = 2, .max_threads = 2, .queue_capacity = 8, .timing = true});
    } else if (command == "create-unbounded") {
      create({.name = name,
              .keep_alive = std::chrono::nanoseconds::max(),
              .queue_capacity = millrace::unbounded});
    } else if (command == "create-vast") {
      create({.name = name, .queue_capacity = millrace::unbounded - 1});
    } else if (command == "create-fair") {
      create({.name = name, .queue = millrace::queues::fair({.weights = {{task, 7}}})});
    } else if (command == "create-with-stacks") {
      create({.name = name, .stacks = [task](int /*thread*/) {
                return std::vector<millrace::stack_frame>{{task, "/src/app/main.cpp", 42}, {}};
              }});
    } else if (command == "create-backlogged") {
      create({.name = name, .core_threads = 1, .queue_capacity = 10'000});
      for (int count = 0; count < 3000; ++count)
        pools_.at(name)->execute([] { millrace::this_task::sleep_for(20ms); });
    } else if (command == "create-limiter") {
      server_->add(limiter_.emplace(millrace::limiter_options{.name = name, .capacity = 8}));
      permit_ = limiter_->try_acquire(3);
    } else if (command == "fail") {
      pools_.at(name)->submit([] { throw std::runtime_error("failed"); }).wait();
    } else if (command.starts_with("daily")) {
      const auto run = [task, throws = command != "daily"] {
        if (throws) throw std::runtime_error(task);
      };
      pools_.at(name)->schedule_at_fixed_rate(
          0s, 24h, run, {.name = task, .continue_after_error = command == "daily-failing"});
    } else if (command == "wait-for-key") {
      task_pool& pool = *pools_.at(name);
      pool.execute({.name = task}, [&pool] { pool.submit({.name = "inner", .key = "key"}, [] {}).wait(); });
    } else if (command == "suspend") {
      pools_.at(name)->execute({.name = task}, sleep_on_a_timer);
      pools_.at(name)->wait_quiescent(60s);
    } else if (command == "deadlock") {
      deadlock(*pools_.at(name), task);
    } else if (command == "block-for-tenant") {
      pools_.at(name)->execute({.key = "key", .tenant = task}, [] { millrace::this_task::sleep_for(1h); });
    } else if (command == "destroy") {
      destroy(name);
    } else if (command == "run") {
      run_hundred(*pools_.at(name));
    } else if (command == "block") {
      block_a_worker(*pools_.at(name), task);
    } else if (command == "submit") {
      pools_.at(name)->execute({.name = task}, [] {});
    } else if (command == "destroy-server") {
      server_.reset();
    } else {
      throw std::invalid_argument("unknown command " + command);
    }
    return "ok";
  }

 private:
  void create(millrace::pool_options options) {
    options.on_uncaught = [](const std::exception_ptr& /*expected*/) {};
    auto pool = std::make_unique<task_pool>(std::move(options));
    server_->add(*pool);
    const std::string name = pool->name();
    pools_[name] = std::move(pool);
  }

  void destroy(const std::string& name) {
    pools_.at(name)->stop();
    pools_.erase(name);
  }

  static void run_hundred(task_pool& pool) {
    for (int count = 0; count < 100; ++count) pool.submit([] {}).get();
    pool.wait_idle(60s);
  }

  static void block_a_worker(task_pool& pool, const std::string& task) {
    std::promise<void> starting;
    const auto started = starting.get_future();
    pool.execute({.name = task}, [starting = std::move(starting)]() mutable {
      starting.set_value();
      millrace::this_task::sleep_for(1h);
    });
    started.wait();
  }

  static boost::asio::awaitable<void> sleep_on_a_timer() {
    const auto executor = co_await boost::asio::this_coro::executor;
    boost::asio::steady_timer timer(executor, 1h);
    co_await timer.async_wait(boost::asio::use_awaitable);
  }

  /// Each of two coroutines holds a key, and awaits a task that needs the other's. A blocking wait would
  /// throw.
  static void deadlock(task_pool& pool, const std::string& text) {
    const auto both_started = std::make_shared<std::latch>(2);
    const auto cross = [&](const std::string& own, const std::string& other) {
      pool.execute({.name = text, .key = own, .tenant = text},
                   [&pool, both_started, other]() -> boost::asio::awaitable<void> {
                     both_started->arrive_and_wait();
                     millrace::task_options inner{.name = "inner", .key = other};
                     co_await pool.submit(std::move(inner), [] {}, boost::asio::use_awaitable);
                   });
    };
    cross(text, "second");
    cross("second", text);
  }

  std::map<std::string, std::unique_ptr<task_pool>> pools_;
  std::optional<millrace::detail::limiter_base> limiter_;
  millrace::detail::limiter_base::permit permit_;
  std::optional<millrace::admin_server> server_;
};

}  // namespace

int main(int argc, char** argv) try {
  const auto port = static_cast<std::uint16_t>(argc > 2 ? std::stoi(argv[2]) : 0);
  fixture served({.port = port, .token = argc > 1 ? argv[1] : ""});
  for (std::string line; std::getline(std::cin, line);) {
    std::string command;
    std::string name;
    std::string task;
    std::istringstream(line) >> command >> name >> task;
    try {
      std::cout << served.obey(command, boost::algorithm::unhex(name), boost::algorithm::unhex(task));
    } catch (const millrace::rejected_execution&) {
      std::cout << "rejected";
    }
    std::cout << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
