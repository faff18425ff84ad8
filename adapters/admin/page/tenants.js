// The table of tenants.

import { byId, say } from "./dom.js";
import { count } from "./format.js";
import { MOST_ROWS, holdsSelection, showRows } from "./table.js";

export const clearTenants = () => showRows(byId("tenants"), []);

// A pool's tenants never change, so two samples have them in the same order.
export function showTenants(now, before) {
  byId("tenants-card").hidden = now.tenants.length === 0;
  if (holdsSelection(byId("tenants"))) return say("tenants-note", "paused while text is selected", true);
  say("tenants-note", "rates are of the last second");
  const gain = (at, field) => (before ? now.tenants[at][field] - before.tenants[at][field] : 0);
  const perSecond = (at, field) => count(before && gain(at, field) / (now.time - before.time));
  const allTime = now.tenants.reduce((sum, _, at) => sum + gain(at, "run_time"), 0);
  // When not all fit, the busiest matter most.
  const order = [...now.tenants.keys()];
  if (order.length > MOST_ROWS) order.sort((left, right) => gain(right, "run_time") - gain(left, "run_time"));
  const rows = order.slice(0, MOST_ROWS).map((at) => {
    const { name, weight, queued, running } = now.tenants[at];
    const share = allTime > 0 ? `${Math.round((100 * gain(at, "run_time")) / allTime)}%` : "–";
    const cells = [name || "all others", count(weight), share, count(queued), count(running), perSecond(at, "completed"), perSecond(at, "rejected")];
    return { style: name ? "" : "others", cells };
  });
  showRows(byId("tenants"), rows);
}
