// A button for each pool, which says whether that pool is in trouble.

import { add, byId } from "./dom.js";
import { histories, previous, turnedAway } from "./history.js";

const RECENT_SAMPLES = 5;

const backlog = (pool) => pool.queue_size + pool.pending_handlers + pool.waiting_producers;
const finished = (pool) => pool.completed + pool.handlers_completed;

// The worst that the last few seconds show, or nothing.
function troubleOf(samples) {
  let first = samples.length - 1;
  while (samples.length - first <= RECENT_SAMPLES && previous(samples, first)) first -= 1;
  const recent = samples.slice(first);
  const now = samples.at(-1);
  const rose = (counter) => counter(now) > counter(recent[0]);

  if (now.state !== "running") return "shut down";
  if (rose((pool) => turnedAway(pool) + pool.evicted + pool.expired)) return "refusing";
  if (recent.length > RECENT_SAMPLES && recent.every(backlog) && !rose(finished)) return "stalled";
  if (rose((pool) => pool.timed_out)) return "timing out";
  const isFull = now.queue_size > 0 && now.queue_size >= now.queue_capacity;
  if (isFull || now.waiting_producers > 0 || rose((pool) => pool.ran_in_caller)) return "full";
  if (rose((pool) => pool.failed)) return "failing";
  return undefined;
}

export function showTabs({ chosen, live, isEdited, onChoose }) {
  const nav = byId("pools");
  const names = [...histories.keys()];
  // Buttons are kept, so that one keeps the focus, and a click that has begun on it.
  for (const tab of [...nav.children]) if (!histories.has(tab.value)) tab.remove();
  for (const [at, name] of names.entries()) {
    if (nav.children[at]?.value !== name) {
      const next = nav.children[at] ?? null;
      const created = nav.insertBefore(add(nav, "button", { value: name, title: name }), next);
      add(created, "span", {}, name);
      created.addEventListener("click", () => onChoose(name));
    }
    const tab = nav.children[at];
    const trouble = live && troubleOf(histories.get(name));
    tab.setAttribute("aria-pressed", name === chosen);
    tab.classList.toggle("trouble", Boolean(trouble));
    tab.dataset.note = `${live ? (trouble ?? "ok") : "unknown"}${isEdited(name) ? ", edited" : ""}`;
  }
}
