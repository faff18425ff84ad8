// The table of workers and waiting work, from the chosen pool's dump.

import { call, pathOf } from "./api.js";
import { byId, say, setText } from "./dom.js";
import { age, duration, moment, place } from "./format.js";
import { FRESH_SECONDS, clock } from "./history.js";
import { MOST_ROWS, holdsSelection, showRows } from "./table.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;
const bodies = [byId("workers"), byId("backlog")];
let request = null; // The only one whose answer is wanted.
let shown = null; // When the dump on show was asked for, and its summary.

function rowOf(who, state, work, time = work && duration(work.elapsed)) {
  const what = work && (work.name || (work.is_handler ? "a handler" : "a task"));
  return { style: state, cells: [who, state, what ?? "", time ?? "", place(work?.origin)], title: work?.origin?.function };
}

function showSizing(decision) {
  byId("sizing").hidden = !decision;
  if (!decision) return;
  const { reason, workers, target } = decision;
  const step = reason === "no_backlog" ? "adds no worker" : target === workers ? `stays at ${target}` : `goes from ${workers} to ${target}`;
  setText(byId("sizing"), `Adaptive growth ${step}: ${reason.replaceAll("_", " ")}`);
}

function showDump(dump, asked) {
  showSizing(dump.sizing);
  dump.workers.sort((left, right) => byName(left.name, right.name));
  // When not all fit, those that have run longest matter most.
  const cut = dump.workers.length > MOST_ROWS;
  if (cut) dump.workers.sort((left, right) => (right.work?.elapsed ?? -1) - (left.work?.elapsed ?? -1));
  showRows(byId("workers"), dump.workers.slice(0, MOST_ROWS).map((worker) => rowOf(worker.name, worker.state, worker.work)));

  const backlog = [];
  if (dump.oldest_task) backlog.push(rowOf("oldest task", "waiting", dump.oldest_task));
  if (dump.oldest_handler) backlog.push(rowOf("oldest handler", "waiting", dump.oldest_handler));
  for (const series of dump.periodic_tasks.slice(0, MOST_ROWS)) {
    const due = series.due_in === null ? "running" : `due in ${duration(series.due_in)}`;
    const when = series.by_trigger ? moment(series.next_time) : `every ${duration(series.period)}`;
    backlog.push(rowOf(when, "periodic", series, due));
  }
  for (const once of dump.wall_tasks.slice(0, MOST_ROWS)) backlog.push(rowOf(moment(once.next_time), "scheduled", once, ""));
  showRows(byId("backlog"), backlog);
  shown = { asked, summary: `pool state: ${dump.state}${cut ? `; the ${MOST_ROWS} busiest shown` : ""}` };
}

export function showWorkersAge() {
  if (!shown) return say("summary", "no answer yet");
  const seconds = clock() - shown.asked;
  if (bodies.some(holdsSelection)) return say("summary", `paused while text is selected; ${age(seconds)}`, true);
  if (seconds > FRESH_SECONDS) return say("summary", age(seconds), true);
  say("summary", shown.summary);
}

export function clearWorkers() {
  request = shown = null;
  showSizing(null);
  for (const body of bodies) showRows(body, []);
}

export async function fetchWorkers(name) {
  if (request) return;
  const own = (request = { asked: clock() });
  const dump = await call(`${pathOf(name)}/dump`).catch(() => null); // The table's age shows a failure.
  if (own !== request) return;
  request = null;
  // A browser drops "." from a path, which then names another pool.
  if (dump?.name === name && dump.workers && !bodies.some(holdsSelection)) showDump(dump, own.asked);
  showWorkersAge();
}
