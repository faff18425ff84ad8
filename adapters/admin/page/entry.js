// Reads what the operator typed. Whatever could be taken two ways, or would be rounded, is refused.

const MOST_SECONDS = 9e9; // Nearly all that 64 bits of nanoseconds hold.

function whole(text, otherwise = "") {
  if (!/^\d+$/.test(text)) throw new RangeError(`must be a whole number, in digits alone${otherwise}`);
  if (!Number.isSafeInteger(Number(text))) throw new RangeError(`must be a smaller number${otherwise}`);
  return Number(text);
}

function capacity(text) {
  const word = text.toLowerCase();
  if (word === "unbounded") return word;
  return word === "handoff" ? 0 : whole(text, ', or "unbounded"');
}

function seconds(text) {
  if (text.toLowerCase() === "never") return "never";
  // Much of the world writes ten thousand as 10.000.
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(text)) {
    const fraction = String(Number(text.replace(",", "."))).replace(/\.\d{3}$/, "$&0");
    throw new RangeError(`could be read two ways: write ${text.replace(/\D/, "")} or ${fraction}`);
  }
  if (!/^\d*\.?\d+$/.test(text)) throw new RangeError('must be seconds, such as 90 or 1.5, or "never"');
  if (Number(text) > MOST_SECONDS) throw new RangeError('must be a smaller number, or "never"');
  if (/\.\d{10}/.test(text) || text.replace(".", "").length > 15) throw new RangeError("has more digits than can be kept");
  return Number(text);
}

const choice = (text) => text;

export const FIELDS = {
  core_threads: { label: "Core threads", read: whole },
  max_threads: { label: "Max threads", read: whole },
  queue_capacity: { label: "Queue capacity", read: capacity },
  keep_alive: { label: "Keep-alive", read: seconds },
  on_full: { label: "When full", read: choice },
  grow: { label: "Growth", read: choice },
};

// Either {value} or {mistake}.
export function readEntry(name, text) {
  const { label, read } = FIELDS[name];
  try {
    return { value: read(text.trim()) };
  } catch (error) {
    return { mistake: `${label} "${text.trim()}" ${error.message}` };
  }
}
