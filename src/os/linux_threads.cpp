#include "os/cgroup.hpp"
#include "os/os.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <future>
#include <system_error>
#include <thread>
#include <utility>

namespace millrace::detail::os {
namespace {

// One cpu_set_t stops at 1,024 processors.
using cpu_mask = std::array<cpu_set_t, cpu_limit / CPU_SETSIZE>;

std::optional<cpu_mask> own_affinity() noexcept {
  cpu_mask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return std::nullopt;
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

struct thread_heritage {
  std::optional<cpu_mask> affinity;
  sigset_t signals{};
  int nice = 0;
};

namespace {

/// What the new thread does to itself before it runs the body.
struct thread_start {
  std::string name;
  task body;
  thread_heritage inherited;
  std::optional<cpu_mask> cpus;
  std::optional<int> nice;
  std::optional<std::promise<int>> applied;  // Set if the starter waits to hear of `cpus` and `nice`.
};

int set_own_nice(int nice) noexcept {
  return setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), nice) == 0 ? 0 : errno;
}

int set_own_affinity(const cpu_mask& mask) noexcept {
  return sched_setaffinity(0, sizeof mask, mask.data()) == 0 ? 0 : errno;
}

int apply(const thread_start& start) noexcept {
  pthread_setname_np(pthread_self(), start.name.c_str());
  pthread_sigmask(SIG_SETMASK, &start.inherited.signals, nullptr);
  // What is inherited is applied where the system still allows it; what was asked for must hold.
  if (!start.cpus && start.inherited.affinity) set_own_affinity(*start.inherited.affinity);
  if (!start.nice) set_own_nice(start.inherited.nice);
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

thread_heritage own_heritage() noexcept {
  thread_heritage heritage{.affinity = own_affinity()};
  pthread_sigmask(SIG_SETMASK, nullptr, &heritage.signals);
  heritage.nice = getpriority(PRIO_PROCESS, static_cast<id_t>(gettid()));
  return heritage;
}

}  // namespace

std::shared_ptr<const thread_heritage> capture_heritage() {
  return std::make_shared<const thread_heritage>(own_heritage());
}

thread_handle start_thread(const std::string& name, task body, const native_thread_options& options,
                           const thread_heritage* heritage) {
  auto start = std::make_unique<thread_start>();
  start->name = short_name(name);
  start->body = std::move(body);
  start->inherited = heritage != nullptr ? *heritage : own_heritage();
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

std::size_t usable_cpus() {
  const auto mask = own_affinity();
  const std::size_t allowed = mask ? static_cast<std::size_t>(CPU_COUNT_S(sizeof *mask, mask->data()))
                                   : std::thread::hardware_concurrency();
  return std::min(allowed, cgroup_cpu_quota("/").value_or(allowed));
}

}  // namespace millrace::detail::os
