#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>

namespace millrace::test {

/// The choices of a random scenario. It prints its seed; MILLRACE_SEED=<number> makes the same choices again.
class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  static dice from_environment() {
    const char* given = std::getenv("MILLRACE_SEED");
    const std::uint64_t seed = given != nullptr ? std::stoull(given) : std::random_device()();
    std::cout << "MILLRACE_SEED=" << seed << '\n' << std::flush;
    return dice(seed);
  }

  std::size_t below(std::size_t end) { return static_cast<std::size_t>(engine_() % end); }
  bool one_in(std::size_t count) { return below(count) == 0; }
  std::chrono::milliseconds millis_below(std::size_t end) { return std::chrono::milliseconds(below(end)); }
  dice fork() { return dice(engine_()); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace millrace::test
