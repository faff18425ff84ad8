// The rows of a table, changed in place so that text in them can be selected and copied.

import { add, setText } from "./dom.js";

export const MOST_ROWS = 256;

// Each row is {style, cells, title}. The title, if any, is the last cell's.
export function showRows(body, rows) {
  const headings = body.closest("table").tHead.rows[0].cells;
  while (body.rows.length > rows.length) body.lastChild.remove();
  for (const [at, { style, cells, title }] of rows.entries()) {
    const row = body.rows[at] ?? add(body, "tr");
    row.className = style;
    for (const [column, text] of cells.entries()) {
      const { className, textContent } = headings[column];
      setText(row.cells[column] ?? add(row, "td", { class: className, "data-label": textContent }), text);
    }
    row.lastChild.title = title ?? "";
  }
}

// A table stands still meanwhile, or the selected text would change under the operator.
export function holdsSelection(body) {
  const selection = getSelection();
  return !selection.isCollapsed && body.rows.length > 0 && selection.containsNode(body, true);
}
