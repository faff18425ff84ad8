// Random scripts of keyed, grouped and tenanted tasks, each step checked against a plain model. There is a
// worker for every task that may run, and a task runs until the script ends it, so each step has one outcome.

#include "support/dice.hpp"
#include "support/queue_test.hpp"

#include <algorithm>
#include <array>
#include <deque>

namespace millrace::test {
namespace {

class held_model {
 public:
  static constexpr std::size_t capacity = 6, per_key = 3;
  using names = std::array<int, 3>;  // Its key, group and tenant. Zero is none.

  explicit held_model(bool fair) : most_{1, 2, fair ? 3 : unbounded} {}

  bool submit(std::size_t id, const names& of) {
    entries_.push_back({id, of});
    advance(entries_.back());
    if (entries_.back().runs()) return true;
    const auto same_key = [&](const entry& other) { return !other.runs() && other.of[0] == of[0]; };
    const auto under_key = static_cast<std::size_t>(std::ranges::count_if(entries_, same_key));
    if (held() <= capacity && (of[0] == 0 || under_key <= per_key)) return true;
    entries_.pop_back();
    return false;
  }

  void end(std::size_t id) {
    const auto found = std::ranges::find(entries_, id, &entry::id);
    const entry gone = *found;
    entries_.erase(found);
    // It gives up its turns last first, each to the task that has been longest in that line.
    for (std::size_t kind = gone.passed; kind-- != 0;) {
      entry* next = nullptr;
      for (entry& other : entries_) {
        const bool in_line = other.passed == kind && other.of.at(kind) == gone.of.at(kind);
        if (in_line && (next == nullptr || other.since < next->since)) next = &other;
      }
      if (next != nullptr) advance(*next);
    }
  }

  [[nodiscard]] std::size_t held() const { return ids(false).size(); }
  [[nodiscard]] std::vector<std::size_t> ids(bool running) const {
    std::vector<std::size_t> found;
    for (const entry& each : entries_) {
      if (each.runs() == running) found.push_back(each.id);
    }
    return found;
  }

 private:
  struct entry {
    [[nodiscard]] bool runs() const { return passed == of.size(); }
    std::size_t id;
    names of;
    std::size_t passed = 0, since = 0;
  };

  void advance(entry& moving) {
    for (; !moving.runs(); ++moving.passed) {
      const std::size_t kind = moving.passed;
      const auto ahead = std::ranges::count_if(entries_, [&](const entry& other) {
        return other.passed > kind && other.of.at(kind) == moving.of.at(kind);
      });
      if (moving.of.at(kind) != 0 && static_cast<std::size_t>(ahead) >= most_.at(kind)) break;
    }
    moving.since = ++steps_;
  }

  std::array<std::size_t, 3> most_;
  std::vector<entry> entries_;
  std::size_t steps_ = 0;
};

using HeldModel = queue_test;
INSTANTIATE_TEST_SUITE_P(, HeldModel, testing::ValuesIn(every_queue()), testing::PrintToStringParamName());

TEST_P(HeldModel, PoolAgreesAtEveryStep) {
  constexpr std::size_t workers = 12;
  dice roll = dice::from_environment();
  const bool fair = std::string_view(GetParam().name) == "fair";
  held_model model(fair);
  test_pool pool(
      {.core_threads = workers,
       .queue_capacity = held_model::capacity,
       .queue = fair ? queues::fair({.max_queued = unbounded, .max_running = 3}) : GetParam().make(),
       .max_per_key = held_model::per_key});
  std::array groups{test_group(pool), test_group(pool, {.max_running = 2}),
                    test_group(pool, {.max_running = 2})};
  std::vector<future<void>> results;
  std::deque<gate> doors;

  for (int step = 0; step < 1500; ++step) {
    const std::vector<std::size_t> running = model.ids(true);
    const std::vector<std::size_t> held = model.ids(false);
    if (running.size() + 3 < workers && roll.below(5) < 3) {
      const std::size_t group = roll.below(3);
      const held_model::names of{static_cast<int>(roll.below(4)), static_cast<int>(group),
                                 static_cast<int>(1 + roll.below(2))};
      const task_options options{.key = of[0] == 0 ? "" : std::to_string(of[0]),
                                 .tenant = std::to_string(of[2])};
      const auto wait = doors.emplace_back().waiter();
      results.emplace_back();
      const error_code refusal =
          error_thrown_by([&] { results.back() = groups.at(group).submit(options, wait); });
      ASSERT_EQ(!refusal, model.submit(results.size() - 1, of)) << "step " << step;
    } else if (!held.empty() && roll.one_in(3)) {
      const std::size_t id = held[roll.below(held.size())];
      ASSERT_TRUE(results[id].cancel()) << "step " << step;
      model.end(id);
    } else if (!running.empty()) {
      const std::size_t id = running[roll.below(running.size())];
      doors[id].open();
      ASSERT_FALSE(error_of(results[id]));
      model.end(id);
    }
    for (const std::size_t id : model.ids(true)) ASSERT_TRUE(doors[id].await_arrivals()) << "step " << step;
    for (const std::size_t id : model.ids(false)) ASSERT_EQ(doors[id].arrivals(), 0U) << "step " << step;
    ASSERT_TRUE(reaches(pool, &pool_stats::active_threads, model.ids(true).size())) << "step " << step;
    ASSERT_EQ(pool.stats().queue_size, model.held()) << "step " << step;
  }
  doors.clear();
  EXPECT_TRUE(pool.wait_idle(patience));
  EXPECT_TRUE(counters_balance(pool));
}

}  // namespace
}  // namespace millrace::test
