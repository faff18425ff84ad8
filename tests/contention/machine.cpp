#include "contention/machine.hpp"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <memory_resource>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

namespace millrace::contention {
namespace {

using namespace std::chrono_literals;

// Round figures for a large server. They decide only how the threads overlap.
constexpr auto hit_time = 2ns;
constexpr auto miss_time = 50ns;
constexpr auto wake_call_time = 1us;
constexpr auto wake_latency = 5us;

constexpr std::size_t stack_size = 256 * 1024;

struct fiber {
  std::function<void()> body;
  std::unique_ptr<std::array<std::byte, stack_size>> stack;
  ucontext_t context{};
  instant clock;  // While it is blocked, its deadline.
  bool ended = false;
};

struct line_state {
  std::bitset<most_threads> holders;
  bool written = false;
};

struct run_state {
  ucontext_t caller{};
  std::deque<fiber> fibers;
  std::size_t current = 0;
  std::pmr::unsynchronized_pool_resource nodes;  // The heap reuses nothing during a run.
  // Every live fiber but the current one, by its clock.
  std::pmr::set<std::pair<instant, std::size_t>> waiting{&nodes};
  std::vector<std::pair<const void*, std::size_t>> blocked;  // In order of arrival.
  std::unordered_map<std::uintptr_t, line_state> lines;
  traffic counted;
};

run_state* machine = nullptr;
std::uint64_t runs_begun = 0;

[[noreturn]] void give_up(const char* reason) noexcept {
  std::fprintf(stderr, "The simulated machine stopped: %s.\n", reason);
  std::abort();
}

fiber& self() noexcept { return machine->fibers[machine->current]; }

void switch_to_earliest(ucontext_t& from) noexcept {
  if (machine->waiting.empty()) setcontext(&machine->caller);
  const auto [clock, index] = *machine->waiting.begin();
  machine->waiting.erase(machine->waiting.begin());
  if (clock == instant::max()) give_up("every thread is blocked");
  machine->current = index;
  if (&from != &self().context) swapcontext(&from, &self().context);
}

void resume_at(instant when) noexcept {
  self().clock = when;
  machine->waiting.emplace(when, machine->current);
  switch_to_earliest(self().context);
}

void fiber_main() {
  std::exchange(self().body, nullptr)();
  self().ended = true;
  wake(&self(), most_threads);
  switch_to_earliest(self().context);
}

std::size_t add_fiber(std::function<void()> body, instant start) {
  const std::size_t index = machine->fibers.size();
  if (index == most_threads) give_up("the run needs more than most_threads");
  fiber& added = machine->fibers.emplace_back();
  added.body = std::move(body);
  added.stack = std::make_unique_for_overwrite<std::array<std::byte, stack_size>>();
  added.clock = start;
  getcontext(&added.context);
  added.context.uc_stack.ss_sp = added.stack->data();
  added.context.uc_stack.ss_size = stack_size;
  makecontext(&added.context, fiber_main, 0);
  machine->waiting.emplace(start, index);
  return index;
}

line_state& line_of(const void* address) noexcept {
  return machine->lines[reinterpret_cast<std::uintptr_t>(address) / line_size];
}

}  // namespace

void run(std::function<void()> body) {
  run_state state;
  machine = &state;
  ++runs_begun;
  add_fiber(std::move(body), instant(1h));
  switch_to_earliest(state.caller);
  machine = nullptr;
}

bool running() noexcept { return machine != nullptr; }

std::uint64_t run_number() noexcept { return runs_begun; }

std::size_t start_thread(std::function<void()> body) {
  return add_fiber(std::move(body), now() + wake_latency);
}

void join_thread(std::size_t index) noexcept {
  const fiber& other = machine->fibers[index];
  while (!other.ended) block(&other, instant::max());
}

// The real thread's destructors ask too, at exit.
std::size_t thread_index() noexcept { return running() ? machine->current : 0; }

instant now() noexcept { return self().clock; }

void spend(std::chrono::nanoseconds length) noexcept {
  const instant later = self().clock += length;
  // A thread may get ahead by less than a miss, which saves most of the switches.
  if (!machine->waiting.empty() && machine->waiting.begin()->first < later - miss_time) resume_at(later);
}

void block(const void* address, instant deadline) noexcept {
  const std::pair entry(address, machine->current);
  machine->blocked.push_back(entry);
  resume_at(std::max(deadline, now()));
  std::erase(machine->blocked, entry);
}

void wake(const void* address, std::size_t most) noexcept {
  for (auto& [awaited, index] : machine->blocked) {
    if (awaited != address || most == 0) continue;
    --most;
    instant& clock = machine->fibers[index].clock;
    machine->waiting.erase({clock, index});
    clock = std::min(clock, now() + wake_latency);
    machine->waiting.emplace(clock, index);
    awaited = nullptr;
    self().clock += wake_call_time;
  }
  std::erase_if(machine->blocked, [](const auto& entry) { return entry.first == nullptr; });
}

void read(const void* address) noexcept {
  spend(hit_time);
  line_state& line = line_of(address);
  if (line.written && !line.holders[machine->current]) {
    ++machine->counted.read_misses;
    self().clock += miss_time;
  }
  line.holders.set(machine->current);
}

void write(const void* address) noexcept {
  spend(hit_time);
  line_state& line = line_of(address);
  if (line.holders.reset(machine->current).any()) {
    ++machine->counted.shared_writes;
    self().clock += miss_time;
  }
  line.holders.reset().set(machine->current);
  line.written = true;
}

traffic traffic_so_far() noexcept { return machine->counted; }

}  // namespace millrace::contention
