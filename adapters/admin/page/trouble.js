// Decides whether a pool is in trouble, and says why. It does not touch the document.

import { dumpOf } from "./dumps.js";
import { count, duration } from "./format.js";
import { histories, previous, turnedAway } from "./history.js";

const RECENT_SAMPLES = 5;
const LONG_WAIT_SECONDS = 5;
const FAILING_SHARE = 0.01;

const backlog = (pool) => pool.queue_size + pool.pending_handlers + pool.waiting_producers;
const finished = (pool) => pool.completed + pool.handlers_completed;
const refused = (pool) => turnedAway(pool) + pool.evicted + pool.expired;
const dequeued = (pool) => pool.completed + pool.evicted + pool.expired + pool.cancelled;

export const isFailing = (series) => series.ended_by_error || series.failures_in_a_row > 0;

// The last few samples that follow one another.
function recentOf(samples) {
  let first = samples.length - 1;
  while (samples.length - first <= RECENT_SAMPLES && previous(samples, first)) first -= 1;
  return samples.slice(first);
}

// Each is {label, why}, the worst first.
export function troublesOf(name) {
  const samples = histories.get(name);
  const dump = dumpOf(name)?.dump;
  const recent = recentOf(samples);
  const now = samples.at(-1);
  const gain = (counter) => counter(now) - counter(recent[0]);
  const always = (gauge) => recent.length > RECENT_SAMPLES && recent.every(gauge);
  const lately = `in the last ${duration(Math.max(1, Math.round(now.time - recent[0].time)))}`;

  const stalled = always(backlog) && gain(finished) <= 0;
  const failures = gain((pool) => pool.failed);
  const isOnlyFailure = now.failed - samples.find(({ instance }) => instance === now.instance).failed <= 1;
  const failingSeries = dump?.periodic_tasks.filter(isFailing) ?? [];
  // This needs no timing: a queue that holds more than has left it lately is at least that far behind.
  const outlasts = (gauge, counter) => always(gauge) && gauge(now) > gain(counter);
  const isLong = outlasts((pool) => pool.queue_size, dequeued) || outlasts((pool) => pool.pending_handlers, (pool) => pool.handlers_completed);
  const longestWait = Math.max(
    now.queue_size > 0 ? (dump?.oldest_task?.elapsed ?? 0) : 0,
    now.pending_handlers > 0 ? (dump?.oldest_handler?.elapsed ?? 0) : 0,
    ...(dump?.periodic_tasks ?? []).map((series) => -series.due_in || 0),
  );
  const waiting = `Waiting: ${count(now.queue_size + now.pending_handlers)}`;

  return [
    ["deadlock", dump?.deadlocks.length > 0, "Tasks wait for each other in a cycle. See Deadlocks."],
    ["shut down", now.state !== "running", `The pool's state is ${now.state}. Outstanding work: ${count(now.outstanding_work)}.`],
    ["refusing", gain(refused) > 0, `Tasks rejected, evicted or expired ${lately}: ${count(gain(refused))}.`],
    ["stalled", stalled, `Work waits, and nothing has finished ${lately}. See Workers.`],
    ["timing out", gain((pool) => pool.timed_out) > 0, `Tasks that timed out ${lately}: ${count(gain((pool) => pool.timed_out))}.`],
    [
      "full",
      (now.queue_size > 0 && now.queue_size >= now.queue_capacity) || now.waiting_producers > 0 || gain((pool) => pool.ran_in_caller) > 0,
      "The queue has no room for new tasks.",
    ],
    [
      "backlogged",
      !stalled && (isLong || longestWait > LONG_WAIT_SECONDS),
      longestWait > LONG_WAIT_SECONDS ? `The oldest work has waited ${duration(longestWait)}. ${waiting}.` : `${waiting}, more than has finished ${lately}.`,
    ],
    ["periodic failing", failingSeries.length > 0, `Periodic tasks whose latest run threw: ${failingSeries.length}. See Periodic tasks.`],
    ["failing", !isOnlyFailure && failures > FAILING_SHARE * gain((pool) => pool.completed), `Tasks that threw ${lately}: ${count(failures)}.`],
  ]
    .filter(([, holds]) => holds)
    .map(([label, , why]) => ({ label, why }));
}
