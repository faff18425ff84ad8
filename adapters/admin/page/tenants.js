// The table of tenants: those with a weight, all others together, and the busiest of the others by name.

import { count } from "./format.js";
import { MOST_ROWS, showCard } from "./table.js";

// What a tenant's counter has gained each second. Nothing if it is new, or was forgotten and began again.
function rateOf(tenant, before, seconds) {
  const continues = before && ["run_time", "completed", "rejected"].every((field) => tenant[field] >= before[field]);
  return (field) => (continues ? (tenant[field] - before[field]) / seconds : undefined);
}

function withRates(tenants, earlier = [], seconds = 0) {
  const before = new Map(earlier.map((tenant) => [tenant.name, tenant]));
  return tenants.map((tenant) => ({ ...tenant, rate: rateOf(tenant, before.get(tenant.name), seconds) }));
}

export function showTenants(now, before, taken) {
  const named = withRates(now.tenants, before?.tenants, now.time - before?.time);
  const busiest = withRates(taken?.dump.busiest_tenants ?? [], taken?.before?.dump.busiest_tenants, taken?.asked - taken?.before?.asked);
  const time = ({ rate }) => rate("run_time") ?? 0;
  const allTime = named.reduce((sum, tenant) => sum + time(tenant), 0);
  // When not all fit, the busiest matter most.
  if (named.length > MOST_ROWS) named.sort((left, right) => time(right) - time(left));

  const rowOf = ({ name, weight, queued, running, rate }, style) => {
    // A dump is not of the same second as a poll, so a share could come out above the whole.
    const share = Math.min(1, rate("run_time") / allTime);
    const percent = allTime > 0 && share >= 0 ? `${Math.round(100 * share)}%` : "–";
    return { style, cells: [name, count(weight), percent, count(queued), count(running), count(rate("completed")), count(rate("rejected"))] };
  };
  const rows = [
    ...named.slice(0, MOST_ROWS).map((tenant) => (tenant.name ? rowOf(tenant) : rowOf({ ...tenant, name: "all others" }, "others"))),
    ...busiest.map((tenant) => rowOf(tenant.name ? tenant : { ...tenant, name: "no tenant" }, tenant.name ? "unweighted" : "unweighted others")),
  ];
  showCard("tenants", rows, { text: `rates are of the last second${busiest.length > 0 ? "; the busiest of the others are indented" : ""}` });
}
