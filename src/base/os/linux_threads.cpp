#include "base/os/cgroup.hpp"
#include "base/os/float_environment.hpp"
#include "base/os/linux_scheduling.hpp"
#include "base/os/linux_thread_number.hpp"
#include "base/os/os.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cfenv>
#include <csignal>
#include <future>
#include <system_error>
#include <thread>
#include <utility>

// AddressSanitizer may keep local variables on the heap. These are null in a program that does not use it.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void* __asan_get_current_fake_stack();
extern "C" [[gnu::weak]] void* __asan_addr_is_in_fake_stack(void* stack, void* address, void** begin,
                                                            void** end);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace millrace::detail::os {
namespace {

// One cpu_set_t stops at 1,024 processors.
using cpu_mask = std::array<cpu_set_t, cpu_limit / CPU_SETSIZE>;

std::optional<cpu_mask> affinity_of(pid_t thread) noexcept {
  cpu_mask mask{};
  if (sched_getaffinity(thread, sizeof mask, mask.data()) != 0) return std::nullopt;
  return mask;
}

void check(int error, const char* what) {
  if (error != 0) throw std::system_error(error, std::generic_category(), what);
}

/// Linux keeps 15 bytes of a name. Cuts the part before the number, between characters.
std::string short_name(const std::string& name) {
  constexpr std::size_t limit = 15;
  if (name.size() <= limit) return name;
  const std::size_t dash = name.rfind('-');
  const std::size_t suffix = dash != std::string::npos && name.size() - dash < limit ? name.size() - dash : 0;
  std::size_t prefix = limit - suffix;
  while (prefix > 0 && (static_cast<unsigned char>(name[prefix]) & 0xC0U) == 0x80U) --prefix;
  return name.substr(0, prefix) + name.substr(name.size() - suffix);
}

}  // namespace

struct inherited_attributes {
  std::optional<cpu_mask> affinity;
  sigset_t signals{};
  float_environment floating_point{};
  int nice = 0;
  int policy = SCHED_OTHER;
  sched_param priority{};
  int timer_slack = 0;
  pid_t source = 0;  // The thread that had them.
};

namespace {

/// What the new thread does to itself before it runs the body.
struct thread_start {
  std::string name;
  task body;
  inherited_attributes inherited;
  std::optional<cpu_mask> cpus;
  std::optional<int> nice;
  std::optional<std::promise<int>> applied;  // Set if the starter waits to hear of `cpus` and `nice`.
};

int set_own_nice(int nice) noexcept {
  return setpriority(PRIO_PROCESS, static_cast<id_t>(own_thread_number()), nice) == 0 ? 0 : errno;
}

int set_own_affinity(const cpu_mask& mask) noexcept {
  return sched_setaffinity(0, sizeof mask, mask.data()) == 0 ? 0 : errno;
}

constinit thread_local bool demoted = false;

/// Whether `source` or, if that has ended, the main thread still has a higher priority than this thread. It
/// has not if the whole process has been lowered since.
bool is_below(pid_t source, bool by_nice) noexcept {
  const pid_t other = policy_of(source) != -1 ? source : getpid();
  if (policy_of(0) == SCHED_IDLE) return policy_of(other) != SCHED_IDLE;
  return by_nice && getpriority(PRIO_PROCESS, 0) > getpriority(PRIO_PROCESS, static_cast<id_t>(other));
}

int apply(const thread_start& start) noexcept {
  pthread_setname_np(pthread_self(), start.name.c_str());
  adopt(&start.inherited);
  // What is inherited is applied where the system still allows it; what was asked for must hold.
  if (!start.cpus && start.inherited.affinity) set_own_affinity(*start.inherited.affinity);
  const bool policy_refused = !set_own_policy(start.inherited.policy, start.inherited.priority);
  const bool nice_refused = !start.nice && set_own_nice(start.inherited.nice) != 0;
  demoted = (policy_refused || nice_refused) && is_below(start.inherited.source, nice_refused);
  if (start.inherited.timer_slack > 0) {
    prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(start.inherited.timer_slack));
  }
  const int error = start.cpus ? set_own_affinity(*start.cpus) : 0;
  return error == 0 && start.nice ? set_own_nice(*start.nice) : error;
}

void* run_thread(void* argument) {
  const std::unique_ptr<thread_start> start(static_cast<thread_start*>(argument));
  const int error = apply(*start);
  if (error != 0) start->body = {};
  if (start->applied) start->applied->set_value(error);
  if (error == 0) start->body();
  return nullptr;
}

struct posix_thread {
  void join() const { check(pthread_join(id, nullptr), "pthread_join"); }
  void detach() const { check(pthread_detach(id), "pthread_detach"); }
  pthread_t id;
};

posix_thread create(std::unique_ptr<thread_start> start, std::size_t stack_size) {
  pthread_attr_t attributes;
  check(pthread_attr_init(&attributes), "pthread_attr_init");
  const auto smallest = static_cast<std::size_t>(PTHREAD_STACK_MIN);
  int error = stack_size == 0 ? 0 : pthread_attr_setstacksize(&attributes, std::max(stack_size, smallest));

  // The thread begins with every signal blocked, so that none reaches it before it has its own mask.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  posix_thread thread{};
  if (error == 0) error = pthread_create(&thread.id, &attributes, run_thread, start.get());
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);

  check(error, "pthread_create");
  [[maybe_unused]] const auto* now_owned_by_thread = start.release();
  return thread;
}

/// The signal mask, the floating-point environment and the timer slack are this thread's.
inherited_attributes attributes_of(pid_t thread) noexcept {
  inherited_attributes attributes{.affinity = affinity_of(thread)};
  pthread_sigmask(SIG_SETMASK, nullptr, &attributes.signals);
  attributes.nice = getpriority(PRIO_PROCESS, static_cast<id_t>(thread));
  // With SCHED_RESET_ON_FORK, a thread has asked not to pass its policy on.
  if (const int policy = policy_of(thread); policy != -1 && (policy & SCHED_RESET_ON_FORK) == 0) {
    attributes.policy = policy;
    attributes.priority = priority_of(thread);
  }
  attributes.timer_slack = prctl(PR_GET_TIMERSLACK);
  attributes.source = thread;
  return attributes;
}

}  // namespace

std::shared_ptr<const inherited_attributes> capture_attributes() {
  return std::make_shared<const inherited_attributes>(attributes_of(own_thread_number()));
}

std::shared_ptr<const inherited_attributes> process_attributes() {
  auto attributes = std::make_shared<inherited_attributes>(attributes_of(getpid()));
  sigfillset(&attributes->signals);
  // A fault whose signal is blocked kills the process, without calling its handler.
  for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP})
    sigdelset(&attributes->signals, fault);
  const float_environment own;
  std::fesetenv(FE_DFL_ENV);
  attributes->floating_point = {};
  own.apply();
  return attributes;
}

std::shared_ptr<const inherited_attributes> capture_for_adoption() {
  auto attributes = std::make_shared<inherited_attributes>();
  pthread_sigmask(SIG_SETMASK, nullptr, &attributes->signals);
  return attributes;
}

void adopt(const inherited_attributes* attributes) noexcept {
  if (attributes == nullptr) return;
  pthread_sigmask(SIG_SETMASK, &attributes->signals, nullptr);
  attributes->floating_point.apply();
}

bool is_lowered(const inherited_attributes* attributes) noexcept {
  return is_below(attributes != nullptr ? attributes->source : getpid(), true);
}

thread_handle start_thread(const std::string& name, task body, const native_thread_options& options,
                           const inherited_attributes* attributes) {
  auto start = std::make_unique<thread_start>();
  start->name = short_name(name);
  start->body = std::move(body);
  start->inherited = attributes != nullptr ? *attributes : attributes_of(own_thread_number());
  start->nice = options.nice;
  if (!options.cpus.empty()) {
    cpu_mask& mask = start->cpus.emplace(cpu_mask{});
    for (const int cpu : options.cpus) CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
  }
  std::future<int> applied;
  if (start->cpus || start->nice) applied = start->applied.emplace().get_future();

  thread_handle thread([&] { return create(std::move(start), options.stack_size); });
  if (const int error = applied.valid() ? applied.get() : 0; error != 0) {
    thread.join();
    check(error, "setting a worker's cpus or nice");
  }
  return thread;
}

bool is_demoted() noexcept { return demoted; }

std::size_t usable_cpus() {
  const auto mask = affinity_of(0);
  const std::size_t allowed = mask ? static_cast<std::size_t>(CPU_COUNT_S(sizeof *mask, mask->data()))
                                   : std::thread::hardware_concurrency();
  return std::min(allowed, cgroup_cpu_quota("/").value_or(allowed));
}

stack_space own_stack() noexcept {
  struct stack_bounds {
    void* lowest = nullptr;
    std::size_t size = 0;
    bool asked = false;
  };
  stack_bounds& bounds = per_thread<stack_bounds>();
  if (pthread_attr_t attributes;
      !std::exchange(bounds.asked, true) && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bounds.lowest, &bounds.size);
    pthread_attr_destroy(&attributes);
  }
  const std::uintptr_t left = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
                              reinterpret_cast<std::uintptr_t>(bounds.lowest);
  return left < bounds.size ? stack_space{bounds.size, left} : stack_space{};
}

bool is_on_own_stack(const void* object) noexcept {
  const stack_space stack = own_stack();
  if (stack.size == 0) return false;
  const std::uintptr_t above =
      reinterpret_cast<std::uintptr_t>(object) - reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (above < stack.size - stack.left) return true;
  return __asan_get_current_fake_stack != nullptr &&
         __asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), const_cast<void*>(object), nullptr,
                                      nullptr) != nullptr;
}

}  // namespace millrace::detail::os
