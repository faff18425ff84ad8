#include "stress/soak/round.hpp"

#include <string>

namespace millrace::stress {
namespace {

const char* fault_in(const entry& story) {
  if (story.runs > 1) return "ran more than once";
  if (story.told == promise::runs && story.runs == 0) return "was lost";
  if (story.told == promise::never_runs && story.runs != 0)
    return "ran, though its submitter was told otherwise";
  if (story.captures != 0) return "was not destroyed exactly once";
  if (story.exceptions_seen != (story.throws ? +story.runs : 0))
    return "threw, and that was not seen exactly once";
  return nullptr;
}

}  // namespace

std::uint64_t audit(const plan& script, ledger& book, const pool_stats& counted) {
  std::uint64_t tasks = 0;
  std::uint64_t tasks_run = 0;
  std::uint64_t handlers_run = 0;
  for (std::uint32_t number = 0; number < book.numbered; ++number) {
    const entry& story = book.entries[number];
    if (const char* fault = fault_in(story)) {
      book.fault((story.is_handler ? "handler " : "task ") + std::to_string(number) + " " + fault);
    }
    if (!story.is_handler) ++tasks;
    (story.is_handler ? handlers_run : tasks_run) += story.runs;
  }

  const auto expect = [&](const char* what, std::uint64_t value, std::uint64_t expected,
                          std::uint64_t slack = 0) {
    if (value >= expected && value <= expected + slack) return;
    book.fault(std::string(what) + " is " + std::to_string(value) + ", not " + std::to_string(expected));
  };
  // A series may end with a run that is accepted and never made.
  const std::uint64_t last_run = script.has_series ? 1 : 0;
  const std::uint64_t unnumbered = book.probes + book.series_runs;
  const std::uint64_t dropped = counted.evicted + counted.expired + counted.cancelled + counted.abandoned;

  // Together, the first three leave no room for a task that vanished without being counted.
  expect("accepted + rejected", counted.accepted + counted.rejected, tasks + unnumbered + book.refused_probes,
         last_run);
  expect("completed + ran_in_caller", counted.completed + counted.ran_in_caller,
         tasks_run + unnumbered - book.ran_outside);
  expect("accepted", counted.accepted, counted.completed + dropped);
  expect("handlers_completed", counted.handlers_completed, handlers_run + book.io_completed);
  expect("I/O handlers called or destroyed", book.io_completed + book.io_dropped, book.io_started);
  if (script.end == ending::join) expect("I/O handlers destroyed unrun", book.io_dropped, 0);
  expect("connections left open", book.open_connections, 0);
  expect("cancelled", counted.cancelled, 0, book.cancelled + last_run);
  if (script.on_full != policy::discard_oldest) expect("evicted", counted.evicted, 0);
  if (script.end == ending::join) expect("abandoned", counted.abandoned, 0, last_run);
  expect("what is left in the pool",
         counted.pool_size + counted.active_threads + counted.queue_size + counted.pending_handlers +
             counted.scheduled + counted.waiting_producers,
         0);
  expect("the number of threads joined", book.threads_released, book.thread_starts);
  book.require(counted.state == run_state::terminated, "the pool outlived its destructor");

  if (script.instrumented) {
    expect("before_execute", book.hooks_before, counted.completed + handlers_run + book.io_completed);
    expect("after_execute", book.hooks_after, book.hooks_before);
    expect("on_dropped", book.hooks_dropped, dropped, counted.rejected - counted.ran_in_caller);
    expect("on_thread_exit", book.hooks_exited, book.hooks_started);
    expect("on_terminated", book.hooks_terminated, 1);
  }
  return tasks_run + handlers_run;
}

}  // namespace millrace::stress
