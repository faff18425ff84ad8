// The workers' stacks. Taking them disturbs the workers, so only a press of the button does it.

import { call, pathOf } from "./api.js";
import { byId } from "./dom.js";
import { age, place } from "./format.js";
import { clock } from "./history.js";
import { detail, showCard } from "./table.js";
import { workCells } from "./wording.js";
import { listed } from "./workers.js";

let pool = null; // The one on show.
let request = null; // The only one whose answer is wanted: when it was asked, and its rows.

const frameRow = (frame) => detail(`${frame.function || "unknown function"}${frame.file ? ` at ${place(frame)}` : ""}`);

function rowsOf(dump) {
  const busy = listed(dump.workers).filter(({ work }) => work);
  if (busy.length === 0) return [detail("No worker was busy.")];
  if (busy.every(({ stack }) => stack.length === 0)) return [detail("The pool gave no stacks. It needs pool_options::stacks.")];
  return busy.flatMap(({ name, work, stack }) => [{ cells: [name, ...workCells(work)] }, ...stack.map(frameRow)]);
}

export function showStacks(shown = pool) {
  if (shown.instance !== pool?.instance) request = null;
  pool = shown;
  byId("take-stacks").disabled = Boolean(request?.pending);
  showCard("stacks", request?.rows ?? [], { text: request ? age(clock() - request.asked) : "" });
}

function replaceRequest(next) {
  request = next;
  getSelection().removeAllRanges(); // It would keep the old stacks on show.
  showStacks();
}

byId("take-stacks").addEventListener("click", async () => {
  const own = { asked: clock(), pending: true, rows: [detail("Taking the stacks…")] };
  replaceRequest(own);
  own.rows = await call(`${pathOf(pool.name)}/dump?stacks=1`)
    .then(rowsOf)
    .catch((error) => [detail(error.status ? error.message : "No answer from the server", "bad")]);
  own.pending = false;
  showStacks();
});

byId("hide-stacks").addEventListener("click", () => replaceRequest(null));
