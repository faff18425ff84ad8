// One pool's form: what was typed, what was sent and what became of it. It does not touch the document.

import { FIELDS, readEntry } from "./entry.js";

const NAMES = Object.keys(FIELDS);
const APPLIED = { text: "Applied" };
const LOST = { text: "The pool has restarted, and the change is lost", bad: true };

export class Draft {
  texts = {}; // What each field holds.
  #bases = {}; // For each field with an edit, what the server had when the edit began.
  #pool = null; // The server's latest word.
  #answered = -Infinity; // When the last change was answered.
  #sending = null; // The change on its way: its texts, its values and the pool before it.
  #unanswered = null; // The values of one that may or may not have been made.
  #made = {}; // The values that this page has set, while they are in force.
  #notice = null;

  // Takes the answer to a poll. One that was asked before a change was answered may predate the change.
  observe(pool) {
    if (pool.asked < this.#answered) return;
    this.#follow(pool);
    if (this.#unanswered && this.#differences(this.#unanswered).length === 0) this.#confirm(Object.keys(this.#unanswered));
  }

  // Puts the server's values in the fields that have no edit, but for the one that is `focused`.
  refresh(focused) {
    this.#endEdits();
    for (const name of NAMES) if (name !== focused && !(name in this.#bases)) this.texts[name] = String(this.#pool[name]);
  }

  // Typing begins an edit even if the text stays the same, since a focused field may be out of date.
  type(name, text) {
    this.#bases[name] ??= String(this.#pool[name]);
    this.texts[name] = text;
    this.#notice = null;
  }

  revert() {
    if (this.#sending) return;
    this.#bases = {};
    this.#notice = null;
  }

  isEdited(name) {
    return name in this.#bases && !this.#means(name, this.#bases[name]) && !this.#means(name, String(this.#pool[name]));
  }

  get edited() {
    return NAMES.filter((name) => this.isEdited(name));
  }

  get isUsed() {
    return this.edited.length > 0 || this.isSending || this.#notice !== null || Object.keys(this.#made).length > 0;
  }

  get isSending() {
    return this.#sending !== null;
  }

  // The values to send, or nothing, and then the outcome says why.
  submit() {
    if (this.#sending) return undefined;
    const entries = this.edited.map((name) => ({ name, ...readEntry(name, this.texts[name]) }));
    const wrong = entries.filter(({ mistake }) => mistake);
    if (entries.length === 0 || wrong.length > 0) {
      const text = wrong.map(({ mistake }) => mistake).join(". ");
      this.#notice = text ? { text, bad: true, blames: wrong.map(({ name }) => name) } : { text: "Nothing to change" };
      return undefined;
    }
    const values = Object.fromEntries(entries.map(({ name, value }) => [name, value]));
    const texts = Object.fromEntries(entries.map(({ name }) => [name, this.texts[name]]));
    this.#sending = { texts, values, before: this.#pool };
    this.#unanswered = null;
    return values;
  }

  succeed(pool, time) {
    const { texts, before } = this.#sending;
    this.#sending = null;
    Object.assign(this.#bases, texts);
    if (pool.instance === before.instance && this.#pool.instance !== before.instance) {
      this.#notice = LOST; // Polls have already seen the successor of the pool that answered.
      return;
    }
    this.#answered = time;
    this.#follow(pool);
    this.#confirm(Object.keys(texts));
    if (startsNoWorker(before, pool)) this.#notice = { ...APPLIED, startsNoWorker: true };
  }

  fail({ status, message }) {
    this.#unanswered = status ? null : this.#sending.values;
    this.#sending = null;
    const text = status ? message : "No answer; the change may or may not have been made";
    this.#notice = { text, bad: true, blames: NAMES.filter((name) => text.includes(name)) };
  }

  // Its `blames`, if any, are the fields that are at fault.
  get outcome() {
    if (this.#sending) return { text: "Applying…" };
    if (this.edited.length > 0 && !this.#notice?.bad) return { text: "Not applied yet" };
    return this.#notice ?? { text: "" };
  }

  // What the operator should know before applying, or after.
  get notes() {
    const behind = (name) => String(this.#pool[name]) !== this.#bases[name] && !this.#means(name, String(this.#pool[name]));
    const notes = NAMES.filter(behind).map((name) => `${FIELDS[name].label} is now ${this.#pool[name]} on the server.`);
    const wanted = { ...this.#pool };
    for (const name of this.edited) wanted[name] = readEntry(name, this.texts[name]).value;
    if (this.#notice?.startsNoWorker || startsNoWorker(this.#pool, wanted)) {
      notes.push("Raising only the maximum starts no worker. To clear a backlog, raise core threads too.");
    }
    return notes;
  }

  // An edit ends for good once it matches the server, or what it began from, so that sending the form cannot
  // undo another's change.
  #endEdits() {
    for (const name of NAMES) if (this.#sending?.texts[name] === undefined && !this.isEdited(name)) delete this.#bases[name];
  }

  #means(name, text) {
    const { value } = readEntry(name, this.texts[name]);
    return this.texts[name].trim() === text || (value !== undefined && value === readEntry(name, text).value);
  }

  #differences(values) {
    return Object.keys(values).filter((name) => values[name] !== this.#pool[name]);
  }

  #follow(pool) {
    const restarted = pool.instance !== this.#pool?.instance;
    this.#pool = pool;
    this.#endEdits();
    const undone = this.#differences(this.#made);
    if (undone.length > 0) this.#notice = restarted ? LOST : { text: "Changed since, from elsewhere" };
    for (const name of undone) delete this.#made[name];
  }

  #confirm(names) {
    for (const name of names) this.#made[name] = this.#pool[name];
    this.#unanswered = null;
    this.#notice = APPLIED;
  }
}

// Adaptive growth does add workers for a backlog by itself.
function startsNoWorker(before, after) {
  return after.max_threads > before.max_threads && after.core_threads <= before.core_threads && after.grow !== "adaptive";
}
