// The last minute of samples of each pool.

export const WINDOW_SECONDS = 60;
// Figures older than this are not live, and samples further apart are not compared.
export const FRESH_SECONDS = 3;

export const clock = () => performance.now() / 1000;
export const histories = new Map();

// Says that the next samples do not continue the last ones, since a poll failed.
export function interrupt() {
  for (const samples of histories.values()) samples.at(-1).last = true;
}

// A sample `follows` the one before it if that is of the same pool and nothing between them was missed.
// Only then are the two joined by a line, or subtracted for a rate.
export function record(pools, asked) {
  const time = clock();
  const date = Date.now() / 1000; // Unlike `time`, it runs while the computer sleeps.
  const earlier = new Map(histories);
  histories.clear();
  for (const pool of pools) {
    const samples = (earlier.get(pool.name) ?? []).filter((sample) => time - sample.time <= WINDOW_SECONDS);
    const before = samples.at(-1);
    const follows =
      before?.instance === pool.instance && !before.last && Math.max(time - before.asked, date - before.date) <= FRESH_SECONDS;
    histories.set(pool.name, [...samples, { ...pool, asked, time, date, follows }]);
  }
}

export const previous = (samples, at = samples.length - 1) => (samples[at].follows ? samples[at - 1] : undefined);

// `rejected` includes the tasks that their caller ran, which were not lost.
export const turnedAway = (pool) => Math.max(0, pool.rejected - pool.ran_in_caller);
