// Work, and what it waits for, in words.

import { duration, place } from "./format.js";
import { detail } from "./table.js";

// Within a sentence, a client's text must not pass for the page's own, nor turn the writing around.
const oneWay = (text) => text.replace(/\p{Bidi_Control}/gu, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
export const quote = (text) => oneWay(JSON.stringify(text));

export const nameOf = (work) => work.name || (work.is_handler ? "a handler" : "a task");

export function identity({ id, parent_id, key, tenant }) {
  const parts = [id && `#${id}`, parent_id && `parent #${parent_id}`, key && `key ${quote(key)}`, tenant && `tenant ${quote(tenant)}`];
  return parts.filter(Boolean).join(", ");
}

// The cells under Work, Time, Task and Submitted at.
export const workCells = (work) => (work ? [nameOf(work), duration(work.elapsed), identity(work), place(work.origin)] : ["", "", "", ""]);

function mention({ task, pool }, ownPool) {
  const name = task.name ? quote(task.name) : nameOf(task);
  const parts = [name, identity(task) && `(${identity(task)})`, task.origin && `from ${place(task.origin)}`];
  return [...parts, pool && pool !== ownPool && `in pool ${quote(pool)}`].filter(Boolean).join(" ");
}

function target(link, ownPool) {
  const pool = link.pool && link.pool !== ownPool ? ` of pool ${quote(link.pool)}` : "";
  const words = {
    task: link.task ? mention(link, ownPool) : "a task",
    permit: `its turn under ${link.limit}${link.task ? `, held by ${mention(link, ownPool)}` : ""}`,
    limiter: `a permit of ${link.limit}`,
    worker: `a worker${pool}`,
    room: `room in the queue${pool}`,
    time: "its due time, or the end of a sleep",
    pool: link.pool ? `pool ${quote(link.pool)}` : "a pool",
    outside: "something outside the pool, such as a socket, a timer or a channel",
  };
  return oneWay(words[link.reason]);
}

export const chainRows = (chain, ownPool) => chain.map((link, at) => detail(`${at > 0 ? "which " : ""}waits for ${target(link, ownPool)}`));
