// The table of workers and waiting work, from the chosen pool's dump.

import { byId, say, setText } from "./dom.js";
import { noteOn } from "./dumps.js";
import { count, moment, place } from "./format.js";
import { MOST_ROWS, PAUSED, holdsSelection, showRows } from "./table.js";
import { chainRows, nameOf, workCells } from "./wording.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;
const bodies = [byId("workers"), byId("backlog")];

const rowOf = (who, state, work) => ({ style: state, cells: [who, state, ...workCells(work)], title: work?.origin?.function });

function showSizing(decision) {
  byId("sizing").hidden = !decision;
  if (!decision) return;
  const { reason, workers, target } = decision;
  const step = reason === "no_backlog" ? "adds no worker" : target === workers ? `stays at ${target}` : `goes from ${workers} to ${target}`;
  setText(byId("sizing"), `Adaptive growth ${step}: ${reason.replaceAll("_", " ")}`);
}

export function listed(workers) {
  const order = [...workers].sort((left, right) => byName(left.name, right.name));
  // When not all fit, those that have run longest matter most.
  if (order.length > MOST_ROWS) order.sort((left, right) => (right.work?.elapsed ?? -1) - (left.work?.elapsed ?? -1));
  return order.slice(0, MOST_ROWS);
}

const workerRows = (dump) =>
  listed(dump.workers).flatMap(({ name, state, work, waits_for }) => [rowOf(name, state, work), ...chainRows(waits_for, dump.name)]);

function backlogRows(dump) {
  const rows = [];
  if (dump.oldest_task) rows.push(rowOf("oldest task", "waiting", dump.oldest_task));
  if (dump.oldest_handler) rows.push(rowOf("oldest handler", "waiting", dump.oldest_handler));
  for (const once of dump.wall_tasks) rows.push({ cells: [moment(once.next_time), "scheduled", nameOf(once), "", "", place(once.origin)] });
  return rows;
}

function summaryOf({ state, coroutines, outstanding_work, workers }) {
  const parts = [
    `pool state: ${state}`,
    coroutines > 0 && `coroutines: ${count(coroutines)}`,
    outstanding_work > 0 && `outstanding work: ${count(outstanding_work)}`,
    workers.length > MOST_ROWS && `the ${MOST_ROWS} busiest shown`,
  ];
  return parts.filter(Boolean).join("; ");
}

export function showWorkers(taken) {
  if (bodies.some(holdsSelection)) return say("summary", PAUSED, true);
  const dump = taken?.dump;
  showSizing(dump?.sizing);
  showRows(byId("workers"), dump ? workerRows(dump) : []);
  showRows(byId("backlog"), dump ? backlogRows(dump) : []);
  const { text, bad } = noteOn(taken, dump && summaryOf(dump));
  say("summary", text, bad);
}
