// The tables of what waits: deadlocks, keys and suspended coroutines.

import { noteOn } from "./dumps.js";
import { count, place } from "./format.js";
import { showCard } from "./table.js";
import { chainRows, identity, nameOf, workCells } from "./wording.js";

function groupCells(group) {
  const [name, ...rest] = workCells(group.oldest);
  return [count(group.count), group.has_other_names ? `${name}, and other names` : name, ...rest];
}

export function showWaits(taken) {
  const { name, deadlocks = [], busiest_keys = [], suspended = [], other_suspended } = taken?.dump ?? {};
  const rows = (style, cells, work, chain) => [{ style, cells, title: work?.origin?.function }, ...chainRows(chain, name)];
  showCard(
    "deadlocks",
    deadlocks.flatMap(({ first, waits_for }) => rows("bad", [nameOf(first), identity(first), place(first.origin)], first, waits_for)),
    noteOn(taken, "each chain leads back to its first task"),
  );
  showCard(
    "keys",
    busiest_keys.flatMap(({ key, held_back, holder, waits_for }) => rows("", [key, count(held_back), ...workCells(holder && { ...holder, key: "" })], holder, waits_for)),
    noteOn(taken),
  );
  showCard(
    "suspended",
    suspended.flatMap((group) => rows("", groupCells(group), group.oldest, group.waits_for)),
    noteOn(taken, other_suspended > 0 ? `and ${count(other_suspended)} in other groups` : ""),
  );
}
