// Changes to the document. Text goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function add(parent, tag, attributes = {}, text = "") {
  const namespace = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const element = parent.appendChild(document.createElementNS(namespace, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// Writing the same text again would end a selection, and a screen reader would repeat it.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function say(id, text, bad = false) {
  setText(byId(id), text);
  byId(id).classList.toggle("bad", bad);
}
