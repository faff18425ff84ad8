// Takes one sample of one workload and prints its figures as "name value" lines.

#include <CLI/CLI.hpp>
#include <cstddef>
#include <exception>
#include <iostream>
#include <string>

#include "harness/ledger.hpp"
#include "harness/meter.hpp"
#include "harness/settings.hpp"

int main(int argc, char** argv) {
  const bench::workload_table table = bench::workloads();
  std::string workload;
  bench::settings given;

  CLI::App app("Takes one sample of one workload. bench/run.py compares the contestants.");
  app.option_defaults()->always_capture_default();
  const CLI::Range threads(1, 256);
  const CLI::Range count(1, 100'000'000);
  app.add_option("workload", workload)->required()->check(CLI::IsMember(table));
  app.add_option("--workers", given.workers, "Threads in the pool")->check(threads);
  app.add_option("--pools", given.pools, "Separate pools, for the workloads named lines-")->check(threads);
  app.add_option("--producers", given.producers, "Threads that submit")->check(threads);
  app.add_option("--tasks", given.tasks, "Operations in a round")->check(count);
  app.add_option("--seconds", given.seconds, "Least time to measure for")->check(CLI::Range(0.0, 600.0));
  app.add_option("--chains", given.chains, "Chains or coroutines in flight")->check(count);
  app.add_option("--connections", given.connections, "TCP connections")->check(CLI::Range(1, 10'000));
  app.add_option("--body-bytes", given.body_bytes, "Size of an HTTP answer's body")->check(count);
  app.add_option("--clients", given.clients, "Keys, strands or tenants")->check(count);
  app.add_option("--pending", given.pending, "Timers that wait")->check(count);
  app.add_option("--work-ns", given.work_ns,
                 "Length of a task that works; if not given 1000, or 0 in the table steps")
      ->check(count);
  app.add_option("--load", given.load, "Arrivals over what the workers can do")->check(CLI::Range(0.1, 10.0));
  app.add_option("--deadline-ms", given.deadline_ms, "A later answer is useless")->check(count);
  app.add_option("--capacity", given.capacity, "Millrace's queue_capacity; unbounded if not given")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--queue", given.queue, "Millrace's queue");
  app.add_option("--feature", given.feature, "An optional feature of Millrace to turn on");
  CLI11_PARSE(app, argc, argv);

  try {
    const double resident_at_start = bench::resident_bytes();
    bench::figures result = table.at(workload)(given);
    bench::ledger::verify();
    result.emplace("peak_bytes", bench::peak_resident_bytes() - resident_at_start);
    for (const auto& [name, value] : result) std::cout << name << ' ' << value << '\n';
  } catch (const std::exception& error) {
    std::cerr << workload << ": " << error.what() << '\n';
    return 1;
  }
}
