#include "harness/meter.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <stdexcept>
#include <string>

#include "harness/ledger.hpp"
#include "harness/tally.hpp"

namespace bench {
namespace {

nanoseconds cpu_time(clockid_t whose) {
  timespec spent{};
  clock_gettime(whose, &spent);
  return std::chrono::seconds(spent.tv_sec) + nanoseconds(spent.tv_nsec);
}

long context_switches() {
  rusage process{};
  getrusage(RUSAGE_SELF, &process);
  return process.ru_nvcsw + process.ru_nivcsw;
}

double status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return 1024 * std::stod(line.substr(field.size()));
  }
  throw std::runtime_error("/proc/self/status has no " + field);
}

}  // namespace

meter::meter()
    : allocations_(allocations::total()),
      switches_(context_switches()),
      cpu_(cpu_time(CLOCK_PROCESS_CPUTIME_ID)),
      own_cpu_(cpu_time(CLOCK_THREAD_CPUTIME_ID)),
      start_(clock::now()) {}

double meter::seconds() const { return std::chrono::duration<double>(clock::now() - start_).count(); }

figures meter::per(std::size_t operations) const {
  const double wall = seconds() * 1e9;
  const auto cpu = static_cast<double>((cpu_time(CLOCK_PROCESS_CPUTIME_ID) - cpu_).count());
  const auto own_cpu = static_cast<double>((cpu_time(CLOCK_THREAD_CPUTIME_ID) - own_cpu_).count());
  const auto allocated = static_cast<double>(allocations::total() - allocations_);
  const auto switches = static_cast<double>(context_switches() - switches_);
  const auto count = static_cast<double>(operations);
  return {{"ns", wall / count},
          {"cpu_ns", cpu / count},
          {"allocations", allocated / count},
          {"switches", switches / count},
          {"total_ns", wall},
          {"cpu_percent", 100 * cpu / wall},
          {"pool_cpu_ns", (cpu - own_cpu) / count}};
}

figures time_rounds(const settings& given, const std::function<void(std::size_t)>& round) {
  const auto complete = [&](std::size_t count) {
    round(count);
    ledger::await(count);
  };
  complete(std::clamp<std::size_t>(given.tasks / 4, 1, 20'000));

  const meter spent;
  std::size_t operations = 0;
  do {
    complete(given.tasks);
    operations += given.tasks;
  } while (spent.seconds() < given.seconds);
  return spent.per(operations);
}

double quantile(std::vector<nanoseconds> samples, double share) {
  if (samples.empty()) throw std::runtime_error("no task ran, so there is no latency to report");
  const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(samples.size() - 1));
  std::ranges::nth_element(samples, samples.begin() + rank);
  return static_cast<double>((samples.begin() + rank)->count());
}

double resident_bytes() { return status_bytes("VmRSS:"); }

double peak_resident_bytes() { return status_bytes("VmHWM:"); }

double heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

double sleeps_of_other_threads() {
  rusage process{};
  rusage thread{};
  getrusage(RUSAGE_SELF, &process);
  getrusage(RUSAGE_THREAD, &thread);
  return static_cast<double>(process.ru_nvcsw - thread.ru_nvcsw);
}

}  // namespace bench
