// One pool's form: what was typed, what was sent and what became of it. It does not touch the document.

import { FIELDS, readEntry } from "./entry.js";

const NAMES = Object.keys(FIELDS);
const APPLIED = { text: "Applied" };
const LOST = { text: "The pool has restarted, and the change is lost", bad: true };

export class Draft {
  texts = {}; // What each field holds.
  #bases = {}; // What it held before the operator typed.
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

  // Puts the server's values in the fields, but for those that are edited, being sent or `focused`.
  refresh(focused) {
    for (const name of NAMES) {
      if (name === focused || this.#sending?.texts[name] !== undefined || this.isEdited(name)) continue;
      this.texts[name] = this.#bases[name] = String(this.#pool[name]);
    }
  }

  type(name, text) {
    if (text === this.texts[name]) return;
    this.texts[name] = text;
    this.#notice = null;
  }

  revert() {
    if (this.#sending) return;
    this.texts = { ...this.#bases };
    this.#notice = null;
  }

  // A field that was typed in and restored is not edited, so sending the form cannot undo another's change.
  isEdited(name) {
    return name in this.texts && !this.#means(name, this.#bases[name]) && !this.#means(name, String(this.#pool[name]));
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
    const mistakes = entries.flatMap(({ mistake }) => mistake ?? []);
    if (entries.length === 0 || mistakes.length > 0) {
      this.#notice = mistakes.length > 0 ? { text: mistakes.join(". "), bad: true } : { text: "Nothing to change" };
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
    this.#notice = { text: status ? message : "No answer; the change may or may not have been made", bad: true };
  }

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
