// The form. Each pool has a draft of its own, so neither typing nor a late answer can land on another.

import { call, pathOf } from "./api.js";
import { byId, say, setText } from "./dom.js";
import { Draft } from "./draft.js";
import { clock } from "./history.js";

const form = byId("settings");
const fields = [...form.querySelectorAll("[name]")];
const drafts = new Map();
let shown = null; // The name of the pool on the form.
let onChange = () => {};

export const isEdited = (name) => drafts.get(name)?.edited.length > 0;
export const onFormChange = (callback) => (onChange = callback);

export function observeSettings(pools) {
  const served = new Set(pools.map((pool) => pool.name));
  for (const [name, draft] of drafts) if (!served.has(name) && !draft.isUsed) drafts.delete(name);
  for (const pool of pools) {
    if (!drafts.has(pool.name)) drafts.set(pool.name, new Draft());
    drafts.get(pool.name).observe(pool);
  }
}

function draw(focused) {
  const draft = drafts.get(shown);
  if (!draft) return;
  draft.refresh(focused);
  setText(byId("settings-pool"), shown);
  for (const field of fields) {
    if (field.value !== draft.texts[field.name]) field.value = draft.texts[field.name];
    field.classList.toggle("edited", draft.isEdited(field.name));
    field.ariaInvalid = draft.outcome.blames?.includes(field.name) ?? false;
  }
  byId("apply").setAttribute("aria-disabled", draft.isSending);
  byId("revert").disabled = draft.isSending || draft.edited.length === 0;
  say("outcome", draft.outcome.text, draft.outcome.bad);
  setText(byId("notes"), draft.notes.join(" "));
}

const focusedField = () => fields.find((field) => field === document.activeElement);

export function showSettings(name) {
  // Back can change the pool in the middle of a number, whose other digits must not go to this one.
  if (name !== shown) focusedField()?.blur();
  shown = name;
  // Only text is left alone. Choosing the option that a list already shows would fire no event.
  draw(focusedField()?.localName === "input" ? focusedField().name : undefined);
}

// A text field's "change" comes when it loses the focus, and is not typing.
for (const field of fields) {
  field.addEventListener(field.localName === "input" ? "input" : "change", () => {
    drafts.get(shown)?.type(field.name, field.value);
    onChange();
  });
}

function revealAnswer(draft) {
  if (draft === drafts.get(shown) && form.contains(document.activeElement)) byId("answer").scrollIntoView({ block: "nearest" });
}

byId("revert").addEventListener("click", () => {
  drafts.get(shown).revert();
  onChange();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const draft = drafts.get(shown);
  const values = draft.submit();
  draw(); // The operator has finished typing, so the focused field is refreshed too.
  revealAnswer(draft);
  if (!values) return;
  await call(pathOf(shown), { method: "PATCH", body: JSON.stringify(values) }).then(
    (pool) => draft.succeed(pool, clock()),
    (error) => draft.fail(error),
  );
  onChange();
  revealAnswer(draft);
});

addEventListener("beforeunload", (event) => {
  if ([...drafts.keys()].some(isEdited)) event.preventDefault();
});
