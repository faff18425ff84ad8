// Polls the server, and shows the pool that the URL names.

import { call, currentToken, setToken } from "./api.js";
import { byId, say, setText } from "./dom.js";
import { dumpOf, fetchDumps } from "./dumps.js";
import { charts } from "./figures.js";
import { age } from "./format.js";
import { FRESH_SECONDS, clock, histories, interrupt, previous, record } from "./history.js";
import { fetchLimiters, showLimiters } from "./limiters.js";
import { showPeriodic } from "./periodic.js";
import { isEdited, observeSettings, onFormChange, showSettings } from "./settings.js";
import { showStacks } from "./stacks.js";
import { clearTables } from "./table.js";
import { showTabs } from "./tabs.js";
import { showTenants } from "./tenants.js";
import { troublesOf } from "./trouble.js";
import { showWaits } from "./waits.js";
import { showWorkers } from "./workers.js";

const POLL_MS = 1000;
const WRONG_TOKEN = "The token is wrong";
const NO_ANSWER = "No answer from the server; trying again";

let chosen = null;
let measured = null; // When the last poll that was answered was asked.
let failure = null; // Of the last poll: {text, needsToken}.

const isLive = () => !failure && measured !== null && clock() - measured <= FRESH_SECONDS;
const urlOf = (name) => `#${new URLSearchParams({ pool: name })}`;

function showStatus() {
  if (isLive()) say("status", "Live");
  else if (failure) say("status", failure.text, failure.text !== "Connecting");
  else if (measured !== null) say("status", "Waiting for the server", true);
  setText(byId("age"), isLive() || measured === null || failure?.needsToken ? "" : `Figures are ${age(clock() - measured)}`);
  document.body.classList.toggle("stale", !isLive());
}

function showSignIn(locked) {
  const form = byId("sign-in");
  const appears = locked && form.hidden;
  const wrong = failure?.text === WRONG_TOKEN;
  form.hidden = !locked;
  say("token-problem", wrong ? WRONG_TOKEN : "", true);
  form.elements.token.ariaInvalid = wrong;
  if (appears) form.elements.token.focus();
}

function showWhy() {
  const [worst, ...others] = isLive() ? troublesOf(chosen) : [];
  const also = others.length > 0 ? ` Also: ${others.map(({ label }) => label).join(", ")}.` : "";
  say("why", worst ? worst.why + also : isLive() ? "No sign of trouble." : "These figures are not live.", Boolean(worst));
}

function showTables() {
  const samples = histories.get(chosen);
  if (!samples) return;
  const taken = dumpOf(chosen);
  showWorkers(taken);
  showWaits(taken);
  showPeriodic(taken);
  showTenants(samples.at(-1), previous(samples), taken);
  showStacks(samples.at(-1));
}

function showControls() {
  showTabs({ chosen, live: isLive(), isEdited, onChoose: choose });
  showSettings(chosen);
}

function show() {
  const locked = Boolean(failure?.needsToken);
  const samples = histories.get(chosen);
  const missing = !locked && !samples && measured !== null;
  showSignIn(locked);
  byId("pools").hidden = locked;
  byId("pool").hidden = locked || !samples;
  byId("empty").hidden = !missing || histories.size > 0;
  byId("gone").hidden = !missing || chosen === null;
  setText(byId("gone-name"), chosen ?? "");
  showLimiters(locked);
  showStatus();
  showControls();
  if (!samples) return;
  for (const chart of charts) chart.draw(samples, isLive() ? samples.at(-1).time : clock());
  showWhy();
  showTables();
}

// The page never moves to another pool by itself, since the operator may be about to change this one.
function followUrl() {
  const named = new URLSearchParams(location.hash.slice(1)).get("pool");
  const name = named ?? [...histories.keys()][0] ?? null;
  if (name !== named) history.replaceState(null, "", urlOf(name));
  if (name !== chosen) {
    chosen = name;
    document.title = `${name ?? "Pools"} · Millrace`;
    clearTables();
  }
  fetchDumps(chosen, show);
  show();
}

function choose(name) {
  if (name !== chosen) history.pushState(null, "", urlOf(name));
  followUrl();
}

async function poll() {
  const asked = clock();
  const token = currentToken();
  try {
    const pools = await call("pools");
    if (pools.find((pool) => pool.name === chosen)?.instance !== histories.get(chosen)?.at(-1).instance) clearTables();
    record(pools, asked);
    observeSettings([...histories.values()].map((samples) => samples.at(-1)));
    [measured, failure] = [asked, null];
    fetchLimiters();
  } catch (error) {
    interrupt();
    if (error.status !== 401) failure = { text: error.status ? error.message : NO_ANSWER };
    else if (token === currentToken()) failure = { text: token ? WRONG_TOKEN : "Not connected", needsToken: true };
  }
  setTimeout(poll, POLL_MS);
  if (failure) show();
  else followUrl();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(event.target.elements.token.value.trim());
  event.target.reset();
  failure = { text: "Connecting", needsToken: true };
  show();
});

byId("to-tables").addEventListener("click", () => byId("tables").scrollIntoView());
addEventListener("hashchange", followUrl);
onFormChange(showControls);
// A server that has frozen gives no answer to redraw for.
setInterval(() => isLive() || show(), POLL_MS / 2);
poll();
