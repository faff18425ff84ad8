// Runs before the page's own scripts. Every request still goes to the real server, but a test can see it, and
// can delay, change or lose its answer. A request's key is like "GET pools".

window.network = { sent: [], holding: new Set(), held: [], edit: (key, text) => text };

const [realFetch, realSetTimeout] = [window.fetch, window.setTimeout];

// Most of a test's time would go on waiting for the next poll.
window.setTimeout = (callback, delay = 0) => realSetTimeout(callback, delay / 4);

window.fetch = async (path, options) => {
  const request = { key: `${options.method ?? "GET"} ${path}`, body: options.body, done: false };
  const isHeld = network.holding.has(request.key);
  network.sent.push(request);
  try {
    const response = await realFetch(path, options);
    const text = network.edit(request.key, await response.text());
    if (isHeld) await new Promise((deliver, lose) => network.held.push({ request, deliver, lose }));
    return { ok: response.ok, status: response.status, text: async () => text };
  } finally {
    setTimeout(() => (request.done = true)); // The page has dealt with the answer by the next task.
  }
};

// Resolves when the page has dealt with the answers.
network.release = (key, isLost) => {
  network.holding.delete(key);
  for (const { request, deliver, lose } of network.held) if (request.key === key) (isLost ? lose : deliver)(new TypeError("lost"));
  network.held = network.held.filter(({ request }) => request.key !== key);
  return new Promise((resolve) => setTimeout(resolve));
};
