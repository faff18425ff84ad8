#include "harness/ledger.hpp"

#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

namespace bench::ledger {
namespace {

using namespace std::chrono_literals;

std::uint64_t awaited = 0;

}  // namespace

void await(std::uint64_t more) {
  awaited += more;
  const auto give_up = std::chrono::steady_clock::now() + 60s;
  while (done::total() < awaited) {
    if (std::chrono::steady_clock::now() > give_up) verify();
    std::this_thread::sleep_for(10us);
  }
}

void verify() {
  if (const std::uint64_t counted = done::total(); counted != awaited) {
    throw std::runtime_error("ran " + std::to_string(counted) + " tasks of " + std::to_string(awaited));
  }
}

}  // namespace bench::ledger
