// What each chart shows.

import { Chart } from "./chart.js";
import { byId } from "./dom.js";
import { count, duration } from "./format.js";
import { turnedAway } from "./history.js";

// Counters are read one after another, so the difference of two can dip for a moment.
const rate = (total) => (now, before) => before && Math.max(0, total(now) - total(before)) / (now.time - before.time);

// The bound of the bucket that holds `share` of what was timed between two samples.
const quantile = (field, share) => (now, before) => {
  if (!before?.[field] || !now[field]) return undefined;
  let remaining = share * (now[field].count - before[field].count);
  if (remaining <= 0) return undefined;
  const bucket = now[field].buckets.findIndex((total, at) => (remaining -= total - before[field].buckets[at]) <= 0);
  const bound = 2 ** bucket / 1e6;
  return bucket < now[field].buckets.length - 1 ? bound : `over ${duration(bound / 2)}`; // The last has no bound.
};

const gauge = (id, label, style) => ({ id, label, style, value: (now) => now[id] });
const counter = (id, label, style, total = (pool) => pool[id]) => ({ id, label, style, value: rate(total) });
const latency = (title, field) => ({
  title,
  note: (pool) => (pool.timing ? "of tasks; upper bounds" : "needs pool_options::timing"),
  format: duration,
  least: 1e-5,
  lines: [
    { id: `${field}_p50`, label: "median", style: "first", value: quantile(field, 0.5) },
    { id: `${field}_p99`, label: "99th percentile", style: "second", value: quantile(field, 0.99) },
  ],
});

export const charts = [
  {
    title: "Threads",
    note: (pool) => `core ${count(pool.core_threads)}, most so far ${count(pool.largest_pool_size)}`,
    lines: [gauge("active_threads", "busy", "first"), gauge("pool_size", "alive", "third"), gauge("max_threads", "max", "limit")],
  },
  {
    title: "Queue",
    note: (pool) => `${count(pool.held_back)} held back, ${count(pool.scheduled)} scheduled, ${count(pool.waiting_producers)} producers waiting`,
    lines: [gauge("queue_size", "tasks", "first"), gauge("pending_handlers", "handlers", "third"), gauge("queue_capacity", "capacity", "limit")],
  },
  {
    title: "Throughput",
    note: (pool) => `per second; ${count(pool.completed)} tasks in all`,
    lines: [
      counter("completed", "tasks", "first"),
      counter("handlers_completed", "handlers", "third"),
      counter("failed", "failed", "second"),
      counter("ran_in_caller", "in caller", "fourth"),
    ],
  },
  {
    title: "Refusals",
    note: (pool) => `per second; ${count(turnedAway(pool) + pool.evicted + pool.expired)} in all`,
    lines: [counter("rejected", "rejected", "second", turnedAway), counter("expired", "expired", "first"), counter("evicted", "evicted", "third")],
  },
  latency("Queue wait", "queue_wait"),
  latency("Run time", "run_time"),
].map((chart) => new Chart(byId("charts"), { format: count, least: 2, ...chart }));
