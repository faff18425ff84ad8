// The latest dump of each pool. A dump costs the server more than a poll, so they are rationed.

import { call, pathOf } from "./api.js";
import { age } from "./format.js";
import { FRESH_SECONDS, clock, histories } from "./history.js";

const BACKGROUND_SECONDS = 5; // Between dumps of a pool that is not on show.
const COROUTINES_PER_SECOND = 100000; // A million take 0.1 s, so this spends 1% of the server's time on a pool.

// By the pool's instance: when it was last asked, whether it has yet to answer, and what it has given.
const records = new Map();

const pauseFor = (pool) => Math.floor(pool.coroutines / COROUTINES_PER_SECOND);

// {dump, asked, pause, before}, where `before` is the one before it. Nothing until the pool has answered.
export const dumpOf = (name) => records.get(histories.get(name)?.at(-1).instance)?.taken;

// A card's note: `text`, unless the dump is older than it should be.
export function noteOn(taken, text = "") {
  if (!taken) return { text: "no answer yet" };
  const seconds = clock() - taken.asked;
  if (seconds > FRESH_SECONDS + taken.pause) return { text: age(seconds), bad: true };
  return { text: [text, seconds > FRESH_SECONDS && age(seconds)].filter(Boolean).join("; ") };
}

async function take(pool, onAnswer) {
  const record = records.get(pool.instance);
  Object.assign(record, { asked: clock(), pending: true });
  const dump = await call(`${pathOf(pool.name)}/dump`).catch(() => null); // The tables' age shows a failure.
  record.pending = false;
  // A browser drops "." from a path, which then names another pool.
  if (dump?.name !== pool.name || !dump.workers) return;
  const before = record.taken && { ...record.taken, before: undefined };
  record.taken = { dump, asked: record.asked, pause: pauseFor(pool), before };
  onAnswer();
}

// Asks for the chosen pool's dump, and for that of the one other pool that has waited longest.
export function fetchDumps(chosen, onAnswer) {
  const pools = [...histories.values()].map((samples) => samples.at(-1));
  const served = new Set(pools.map((pool) => pool.instance));
  for (const instance of records.keys()) if (!served.has(instance)) records.delete(instance);
  for (const instance of served) if (!records.has(instance)) records.set(instance, { asked: -Number.MAX_VALUE });

  const waited = (pool) => clock() - records.get(pool.instance).asked;
  const due = pools.filter(
    (pool) => !records.get(pool.instance).pending && waited(pool) >= pauseFor(pool) + (pool.name === chosen ? 0 : BACKGROUND_SECONDS),
  );
  const shown = due.find((pool) => pool.name === chosen);
  const [other] = due.filter((pool) => pool !== shown).sort((left, right) => waited(right) - waited(left));
  for (const pool of [shown, other]) if (pool) take(pool, onAnswer);
}
