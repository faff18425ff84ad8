// The rows of a table, changed in place so that text in them can be selected and copied.

import { add, byId, say, setText } from "./dom.js";

export const MOST_ROWS = 256;
export const PAUSED = "paused while text is selected";

// A row that spans the table, and says more about the one above it.
export const detail = (text, style = "") => ({ style: `detail ${style}`, cells: [text] });

// Each row is {style, cells, title}. The title, if any, is the last cell's.
export function showRows(body, rows) {
  const headings = body.closest("table").tHead.rows[0].cells;
  while (body.rows.length > rows.length) body.lastChild.remove();
  for (const [at, { style = "", cells, title = "" }] of rows.entries()) {
    const row = body.rows[at] ?? add(body, "tr");
    row.className = style;
    if (row.cells.length !== cells.length) row.replaceChildren();
    for (const [column, text] of cells.entries()) {
      const { className, textContent } = headings[column];
      const shape = cells.length > 1 ? { class: className, "data-label": textContent } : { class: "text", colspan: headings.length };
      setText(row.cells[column] ?? add(row, "td", shape), text);
    }
    row.lastChild.title = title;
  }
}

// A table stands still meanwhile, or the selected text would change under the operator.
export function holdsSelection(body) {
  const selection = getSelection();
  return !selection.isCollapsed && body.rows.length > 0 && selection.containsNode(body, true);
}

// Fills a card that has one table, and hides it while that is empty.
export function showCard(id, rows, { text = "", bad = false } = {}) {
  if (holdsSelection(byId(id))) return say(`${id}-note`, PAUSED, true);
  showRows(byId(id), rows);
  say(`${id}-note`, text, bad);
  byId(`${id}-card`).hidden = rows.length === 0;
}

// Not even a selection may keep one pool's rows under another's name.
export function clearTables() {
  for (const body of document.querySelectorAll("tbody:not(#limiters)")) showRows(body, []);
}
