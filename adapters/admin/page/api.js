// Requests to the server. An error has a `status` if the server refused, and none if it did not answer.

const PATIENCE_MS = 10000;

let token = sessionStorage.getItem("token");

export function setToken(text) {
  token = text;
  sessionStorage.setItem("token", token);
}

export const currentToken = () => token;
export const pathOf = (name) => `pools/${encodeURIComponent(name)}`;

// A whole number that a double would round keeps its digits, as text.
const exact = (key, value, context) =>
  ["queue_capacity", "id", "parent_id"].includes(key) && value > Number.MAX_SAFE_INTEGER ? (context?.source ?? value) : value;

export async function call(path, options = {}) {
  const headers = { Accept: "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(PATIENCE_MS) });
  const body = JSON.parse(await response.text(), exact);
  if (!response.ok) throw Object.assign(new Error(body.error.replace(/^millrace: /, "")), { status: response.status });
  return body;
}
