// The table of limiters. They belong to the server, so it is the same for every pool.

import { call } from "./api.js";
import { byId } from "./dom.js";
import { age, count } from "./format.js";
import { FRESH_SECONDS, clock } from "./history.js";
import { showCard } from "./table.js";

const FIGURES = ["in_use", "capacity", "waiters", "acquired", "rejected", "expired", "cancelled"];

let latest = { limiters: [], asked: 0 };
let pending = false;

export async function fetchLimiters() {
  if (pending) return;
  pending = true;
  const asked = clock();
  latest = await call("limiters").then((limiters) => ({ limiters, asked }), () => latest); // The age shows a failure.
  pending = false;
}

export function showLimiters(locked) {
  const card = byId("limiters-card");
  const parent = byId("pool").hidden ? document.body : byId("tables");
  if (card.parentNode !== parent) parent.append(card);
  const rows = (locked ? [] : latest.limiters).map((limiter) => ({
    style: limiter.waiters > 0 ? "waiting" : "",
    cells: [limiter.name, ...FIGURES.map((figure) => count(limiter[figure]))],
  }));
  const seconds = clock() - latest.asked;
  showCard("limiters", rows, seconds > FRESH_SECONDS ? { text: age(seconds), bad: true } : { text: "of the whole server" });
}
