// Polls the server, keeps a minute of samples for each pool, and shows the chosen one.

import { Chart, WINDOW_SECONDS, add } from "./chart.js";
import { count, duration, place } from "./format.js";

const POLL_MS = 1000;
const PATIENCE_MS = 10000;
const MOST_ROWS = 256;

const byId = (id) => document.getElementById(id);
const byName = new Intl.Collator("en", { numeric: true }).compare;
const settings = byId("settings");
const fields = [...settings.querySelectorAll("[name]")];
const histories = new Map();
let chosen = null;
let token = sessionStorage.getItem("token");

const level = (field) => (now) => now[field];
const rate = (field) => (now, before) => before && (now[field] - before[field]) / (now.time - before.time);

// The bound of the bucket that holds `share` of what was timed between two samples.
const quantile = (field, share) => (now, before) => {
  if (!before?.[field] || !now[field]) return undefined;
  let remaining = share * (now[field].count - before[field].count);
  if (remaining <= 0) return undefined;
  const bucket = now[field].buckets.findIndex((total, at) => (remaining -= total - before[field].buckets[at]) <= 0);
  const bound = 2 ** bucket / 1e6;
  return bucket < now[field].buckets.length - 1 ? bound : `over ${duration(bound / 2)}`; // The last has no bound.
};

const gauge = (id, label, style) => ({ id, label, style, value: level(id) });
const counter = (id, label, style) => ({ id, label, style, value: rate(id) });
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

const charts = [
  {
    title: "Threads",
    note: (pool) => `core ${count(pool.core_threads)}, most so far ${count(pool.largest_pool_size)}`,
    lines: [gauge("active_threads", "busy", "first"), gauge("pool_size", "alive", "third"), gauge("max_threads", "max", "limit")],
  },
  {
    title: "Queue",
    note: (pool) => `${count(pool.scheduled)} scheduled, ${count(pool.waiting_producers)} producers waiting`,
    lines: [gauge("queue_size", "tasks", "first"), gauge("pending_handlers", "handlers", "third"), gauge("queue_capacity", "capacity", "limit")],
  },
  {
    title: "Throughput",
    note: (pool) => `per second; ${count(pool.completed)} tasks in all`,
    lines: [counter("completed", "tasks", "first"), counter("handlers_completed", "handlers", "third"), counter("failed", "failed", "second")],
  },
  {
    title: "Refusals",
    note: (pool) => `per second; ${count(pool.rejected + pool.evicted + pool.expired)} in all`,
    lines: [counter("rejected", "rejected", "second"), counter("expired", "expired", "first"), counter("evicted", "evicted", "third")],
  },
  latency("Queue wait", "queue_wait"),
  latency("Run time", "run_time"),
].map((chart) => new Chart(byId("charts"), { format: count, least: 2, ...chart }));

async function call(path, options = {}) {
  const headers = { Accept: "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(PATIENCE_MS) });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error.replace(/^millrace: /, "")), { status: response.status });
  return body;
}

const pathOf = (name) => `pools/${encodeURIComponent(name)}`;

function say(id, text, bad = false) {
  byId(id).textContent = text;
  byId(id).classList.toggle("bad", bad);
}

function record(pools) {
  const time = performance.now() / 1000;
  const earlier = new Map(histories);
  histories.clear();
  for (const pool of pools) {
    // Counters never decrease, so a sample with a larger one is of an earlier pool of this name.
    const kept = (sample) =>
      time - sample.time <= WINDOW_SECONDS && sample.accepted <= pool.accepted && sample.handlers_completed <= pool.handlers_completed;
    histories.set(pool.name, [...(earlier.get(pool.name) ?? []).filter(kept), { ...pool, time }]);
  }
}

function choose(name) {
  chosen = name;
  for (const field of fields) field.classList.remove("edited");
  for (const id of ["workers", "backlog", "outcome"]) byId(id).replaceChildren();
}

function showTabs() {
  const names = [...histories.keys()];
  const nav = byId("pools");
  // Rebuilt only on a change, so that a button keeps the focus.
  if (names.length !== nav.children.length || names.some((name, at) => name !== nav.children[at].textContent)) {
    nav.replaceChildren();
    for (const name of names) {
      add(nav, "button", { title: name }, name).addEventListener("click", () => {
        choose(name);
        showPool();
      });
    }
  }
  for (const tab of nav.children) tab.setAttribute("aria-pressed", tab.textContent === chosen);
}

function showSettings(pool) {
  for (const field of fields) {
    const text = String(pool[field.name]);
    if (!field.classList.contains("edited") && field.value !== text) field.value = text;
  }
}

function showPool() {
  if (!histories.has(chosen)) choose([...histories.keys()][0] ?? null);
  showTabs();
  byId("empty").hidden = chosen !== null;
  byId("pool").hidden = chosen === null;
  if (chosen === null) return;
  const samples = histories.get(chosen);
  for (const chart of charts) chart.draw(samples);
  showSettings(samples.at(-1));
}

function addRow(body, who, state, work, time = work && duration(work.elapsed)) {
  const what = work && (work.name || (work.is_handler ? "a handler" : "a task"));
  const row = add(body, "tr", { class: state });
  for (const text of [who, state, what ?? "", time ?? ""]) add(row, "td", { title: text }, text);
  add(row, "td", { title: work?.origin?.function ?? "" }, place(work?.origin));
}

function showDump(dump) {
  const [workers, backlog] = [byId("workers"), byId("backlog")];
  workers.replaceChildren();
  backlog.replaceChildren();
  dump.workers.sort((left, right) => byName(left.name, right.name));
  // When not all fit, those that have run longest matter most.
  const cut = dump.workers.length > MOST_ROWS;
  if (cut) dump.workers.sort((left, right) => (right.work?.elapsed ?? -1) - (left.work?.elapsed ?? -1));
  for (const worker of dump.workers.slice(0, MOST_ROWS)) addRow(workers, worker.name, worker.state, worker.work);
  if (dump.oldest_task) addRow(backlog, "oldest task", "waiting", dump.oldest_task);
  if (dump.oldest_handler) addRow(backlog, "oldest handler", "waiting", dump.oldest_handler);
  for (const series of dump.periodic_tasks.slice(0, MOST_ROWS)) {
    const due = series.due_in === null ? "running" : `due in ${duration(series.due_in)}`;
    addRow(backlog, `every ${duration(series.period)}`, "periodic", series, due);
  }
  byId("summary").textContent = `pool state: ${dump.state}${cut ? `; the ${MOST_ROWS} busiest shown` : ""}`;
}

async function poll() {
  try {
    record(await call("pools"));
    byId("sign-in").hidden = true;
    showPool();
    if (chosen !== null) {
      const dump = await call(`${pathOf(chosen)}/dump`);
      if (dump.name === chosen) showDump(dump);
    }
    say("status", "Live");
    byId("pool").classList.remove("stale");
  } catch (error) {
    if (error.status === 401) {
      byId("sign-in").hidden = false;
      byId("pool").hidden = byId("empty").hidden = true;
      say("status", token ? "The token is wrong" : "Not connected", true);
    } else {
      byId("pool").classList.add("stale");
      say("status", error.status ? error.message : "No answer from the server; trying again", true);
    }
  }
  setTimeout(poll, POLL_MS);
}

// What is not a plain number goes as typed, and the server says what is wrong with it.
function typed(field) {
  const text = field.value.trim();
  return /^-?\d*\.?\d+$/.test(text) ? Number(text) : text;
}

settings.addEventListener("input", (event) => event.target.classList.add("edited"));
settings.addEventListener("change", (event) => event.target.classList.add("edited"));

// Only edited fields are sent, so that a change made elsewhere is not undone.
settings.addEventListener("submit", async (event) => {
  event.preventDefault();
  const edited = fields.filter((field) => field.classList.contains("edited"));
  if (edited.length === 0) return say("outcome", "Nothing to change");
  try {
    const body = JSON.stringify(Object.fromEntries(edited.map((field) => [field.name, typed(field)])));
    const pool = await call(pathOf(chosen), { method: "PATCH", body });
    if (pool.name !== chosen) return;
    for (const field of edited) field.classList.remove("edited");
    showSettings(pool);
    say("outcome", "Applied");
  } catch (error) {
    say("outcome", error.status ? error.message : "No answer; the change may not have been made", true);
  }
});

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token = event.target.elements.token.value.trim();
  sessionStorage.setItem("token", token);
  event.target.reset();
  say("status", "Connecting");
});

poll();
