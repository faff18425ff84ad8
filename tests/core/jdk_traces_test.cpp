// Replays jdk_traces.txt, which jdk_traces.md describes.

#include "support/load.hpp"

#include <condition_variable>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <stdexcept>

namespace millrace::test {
namespace {

constexpr std::size_t trace_count = 100;

/// The lines of each trace, without its "end".
std::vector<std::vector<std::string>> read_traces() {
  std::vector<std::vector<std::string>> traces;
  std::ifstream file(MILLRACE_JDK_TRACES);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("pool ")) traces.emplace_back();
    if (line != "end") traces.back().push_back(line);
  }
  return traces;
}

pool_options options_from(const std::string& header) {
  const std::map<std::string, rejection_policy> policies{{"abort", rejection::abort()},
                                                         {"caller_runs", rejection::caller_runs()},
                                                         {"discard", rejection::discard()},
                                                         {"discard_oldest", rejection::discard_oldest()}};
  std::string keyword;
  std::size_t core = 0;
  std::size_t max = 0;
  int capacity = 0;
  std::string policy;
  std::istringstream(header) >> keyword >> core >> max >> capacity >> policy;
  return {.core_threads = core,
          .max_threads = max,
          .keep_alive = 1h,
          .queue_capacity = capacity < 0 ? unbounded : static_cast<std::size_t>(capacity),
          .on_full = policies.at(policy),
          .on_uncaught = [](const std::exception_ptr&) {}};
}

template <class Ids>
std::string listed(const Ids& ids) {
  std::string list;
  for (const int id : ids) list += (list.empty() ? "" : ",") + std::to_string(id);
  return list.empty() ? "-" : list;
}

class replay {
 public:
  explicit replay(const std::string& header) : pool_(options_from(header)) {}

  ~replay() {
    const std::lock_guard lock(mutex_);
    over_ = true;
    changed_.notify_all();
  }

  /// Returns the step's outcome.
  std::string perform(const std::string& step, const std::string& argument) {
    if (step == "execute") return execute(std::stoi(argument));
    if (step == "prestart") return std::to_string(pool_.prestart_core_threads());
    if (step == "shutdown_now") return shutdown_now();
    if (step == "finish" || step == "throw") {
      release(std::stoi(argument), step == "throw");
    } else if (step == "set_core") {
      pool_.reconfigure({.core_threads = std::stoul(argument)});
    } else if (step == "set_max") {
      pool_.reconfigure({.max_threads = std::stoul(argument)});
    } else if (step == "shutdown") {
      pool_.shutdown();
    } else {
      throw std::invalid_argument("unknown step " + step);
    }
    return "-";
  }

  /// The right-hand side of a line, marked if a worker is still on its way to being idle.
  std::string observe() {
    const pool_stats now = pool_.stats();
    const bool closing = now.state != run_state::running && now.state != run_state::terminated;
    const std::lock_guard lock(mutex_);
    std::ostringstream line;
    line << (closing ? "closing" : to_string(now.state)) << ' ' << now.pool_size << ' '
         << now.largest_pool_size << ' ' << now.queue_size << ' ' << now.completed << ' ' << listed(running_);
    if (now.active_threads != running_.size()) line << " with " << now.active_threads << " active";
    return line.str();
  }

 private:
  std::string execute(int id) {
    ran_here_.clear();
    if (error_thrown_by([&] { pool_.execute([this, id] { run(id); }); })) return "threw";
    return ran_here_.empty() ? "returned" : "ran_in_caller";
  }

  std::string shutdown_now() {
    ran_here_.clear();
    for (task& unstarted : pool_.shutdown_now()) std::move(unstarted)();
    return listed(ran_here_);
  }

  void release(int id, bool throws) {
    const std::lock_guard lock(mutex_);
    throws_[id] = throws;
    changed_.notify_all();
  }

  void run(int id) {
    if (!pool_.running_in_this_thread()) return ran_here_.push_back(id);
    std::unique_lock lock(mutex_);
    running_.insert(id);
    changed_.wait(lock, [&] { return over_ || throws_.contains(id); });
    running_.erase(id);
    if (throws_[id]) throw std::runtime_error("as the trace says");
  }

  std::vector<int> ran_here_;  // Belongs to the test's thread.
  std::mutex mutex_;           // Guards all below but the pool.
  std::condition_variable changed_;
  std::set<int> running_;
  std::map<int, bool> throws_;  // Has an entry for each released task.
  bool over_ = false;
  test_pool pool_;
};

TEST(JdkTraces, AllReplayExactly) {
  const auto traces = read_traces();
  ASSERT_EQ(traces.size(), trace_count);
  int line_number = 0;
  for (const auto& lines : traces) {
    replay pool(lines.front());
    ++line_number;
    for (auto line = lines.begin() + 1; line != lines.end(); ++line) {
      SCOPED_TRACE(testing::Message() << lines.front() << ", line " << ++line_number << ": " << *line);
      std::string step;
      std::string argument;
      std::string outcome;
      std::istringstream(*line) >> step >> argument >> outcome;
      const std::string expected = line->substr(line->find("=> ") + 3);

      ASSERT_EQ(pool.perform(step, argument), outcome);
      ASSERT_TRUE(eventually([&] { return pool.observe() == expected; })) << "it is " << pool.observe();
    }
    ++line_number;
  }
}

}  // namespace
}  // namespace millrace::test
