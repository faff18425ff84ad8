// The table of periodic tasks.

import { noteOn } from "./dumps.js";
import { count, duration, moment, place } from "./format.js";
import { detail, showCard } from "./table.js";
import { isFailing } from "./trouble.js";
import { nameOf, quote } from "./wording.js";

function next({ ended_by_error, due_in }) {
  if (ended_by_error) return "ended";
  if (due_in === null) return "running";
  return due_in < 0 ? `${duration(-due_in)} late` : `in ${duration(due_in)}`;
}

function rowsOf(series) {
  const { by_trigger, next_time, period, runs, failures, failures_in_a_row, last_success, origin } = series;
  const style = isFailing(series) ? "bad" : "";
  const when = by_trigger ? moment(next_time) : `every ${duration(period)}`;
  const cells = [nameOf(series), when, next(series), count(runs), count(failures), moment(last_success ?? "never"), place(origin)];
  const row = { style, cells, title: origin?.function };
  if (failures === 0) return [row];
  const lead = series.ended_by_error ? "ended by the error" : failures_in_a_row > 1 ? `${count(failures_in_a_row)} failures in a row, the last` : "last error";
  return [row, detail(`${lead}: ${quote(series.last_error)}`, style)];
}

export function showPeriodic(taken) {
  const { periodic_tasks: all = [], other_periodic_tasks: others } = taken?.dump ?? {};
  const failingFirst = [...all].sort((left, right) => isFailing(right) - isFailing(left));
  showCard("periodic", failingFirst.flatMap(rowsOf), noteOn(taken, others > 0 ? `and ${count(others)} more` : ""));
}
