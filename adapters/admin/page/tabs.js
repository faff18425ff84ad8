// A button for each pool, which says whether that pool is in trouble.

import { add, byId } from "./dom.js";
import { histories } from "./history.js";
import { troublesOf } from "./trouble.js";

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
    const trouble = live && troublesOf(name)[0]?.label;
    tab.setAttribute("aria-pressed", name === chosen);
    tab.classList.toggle("trouble", Boolean(trouble));
    tab.dataset.note = `${live ? (trouble ?? "ok") : "unknown"}${isEdited(name) ? ", edited" : ""}`;
  }
}
