// Runs each scenario as a test, over many seeds. README.md lists the environment variables.

#include "interleavings/scenario.hpp"

#include <gtest/gtest.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace millrace::interleavings {
namespace {

constexpr std::uint64_t default_iterations = 800;

std::optional<std::uint64_t> setting(const char* name) {
  constexpr std::uint64_t largest = 1'000'000'000'000;
  const char* const found = std::getenv(name);
  if (found == nullptr) return std::nullopt;
  const std::string text = found;
  const char* const end = text.data() + text.size();
  std::uint64_t value = 0;
  if (std::from_chars(text.data(), end, value).ptr != end || value == 0 || value > largest) {
    throw std::invalid_argument(std::string(name) + " must be from 1 to 10^12, in digits, not \"" + text +
                                '"');
  }
  return value;
}

/// What one call of either_way() has seen.
struct fork {
  simulation::location where;
  std::array<bool, 2> seen{};
};

std::array<fork, 16> forks;  // Not a vector, which would look like a leak to the run that made it grow.
bool resizes = false;

/// The same text for a failure and for a crash, so it does not allocate.
void print_replay(std::uint64_t seed) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::fprintf(stderr, "To replay it: MILLRACE_REPLAY=%llu millrace_interleavings --gtest_filter=%s.%s\n",
               static_cast<unsigned long long>(seed), test.test_suite_name(), test.name());
}

void report_crash(int number) {
  // NOLINTBEGIN(bugprone-signal-handler): the process is lost anyway, and the seed is worth the risk.
  std::signal(number, SIG_DFL);
  if (const std::uint64_t seed = simulation::current_seed()) print_replay(seed);
  std::raise(number);
  // NOLINTEND(bugprone-signal-handler)
}

class exploration : public testing::Test {
 public:
  exploration(void (*body)(), bool with_resizing) : body_(body), with_resizing_(with_resizing) {}

  void TestBody() override {
    const auto replay = setting("MILLRACE_REPLAY");
    const std::uint64_t first = replay.value_or(setting("MILLRACE_FIRST_SEED").value_or(1));
    const std::uint64_t count = replay ? 1 : setting("MILLRACE_ITERATIONS").value_or(default_iterations);
    forks = {};
    resizes = with_resizing_;
    if (const auto failure = simulation::explore(body_, first, count, replay.has_value())) {
      ADD_FAILURE() << "Seed " << failure->seed << ": " << failure->what;
      return print_replay(failure->seed);
    }
    if (count < default_iterations) return;
    for (const auto& [where, seen] : forks) {
      if (seen[0] != seen[1]) {
        ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line()))
            << "This race always ended one way.";
      }
    }
  }

 private:
  void (*body_)();
  bool with_resizing_;
};

void add_test(const std::string& group, scenario added, bool with_resizing) {
  testing::RegisterTest(group.c_str(), added.name, nullptr, nullptr, __FILE__, __LINE__,
                        [=] { return new exploration(added.body, with_resizing); });
}

}  // namespace

scenario_group::scenario_group(const char* name, resizing variant,
                               std::initializer_list<scenario> scenarios) {
  for (const scenario& added : scenarios) {
    add_test(name, added, false);
    if (variant == resizing::also) add_test(std::string(name) + "WhileResizing", added, true);
  }
}

bool resized() noexcept { return resizes; }

bool either_way(bool outcome, simulation::location where) noexcept {
  for (fork& known : forks) {
    if (known.where.line() == 0) known.where = where;
    if (known.where.line() == where.line() &&
        std::string_view(known.where.file_name()) == where.file_name()) {
      known.seen[outcome ? 1 : 0] = true;
      return outcome;
    }
  }
  simulation::fail("the scenario has too many calls of either_way()", where);
  return outcome;
}

}  // namespace millrace::interleavings

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGABRT}) {
    std::signal(number, millrace::interleavings::report_crash);
  }
  return RUN_ALL_TESTS();
}
