// A card with a line chart of recent samples and the newest value of each line.

import { add, setText } from "./dom.js";
import { WINDOW_SECONDS, previous } from "./history.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [380, 118, 46, 8, 100];

// A round number that is at least `value`, and whose half is round too.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 4, 6, 8, 10].find((step) => step * power >= value);
}

export class Chart {
  // Each line is {id, label, style, value(sample, previous)}. One styled "limit" does not stretch the scale.
  constructor(parent, { title, note, format, least, lines }) {
    Object.assign(this, { format, least, lines });
    const card = add(parent, "section", { class: "card" });
    this.note = add(add(card, "h2", {}, `${title} `), "small");
    this.noteFor = note;
    const legend = add(card, "dl", { class: "legend" });
    this.figures = lines.map(({ id, label, style }) => {
      const entry = add(legend, "div", { class: style });
      add(entry, "dt", {}, label);
      return add(entry, "dd", { id });
    });
    this.plot = add(card, "svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title} over time` });
  }

  // `now` is the time at the right edge.
  draw(samples, now) {
    const newest = samples.at(-1);
    const series = this.lines.map((line) => samples.map((sample, index) => line.value(sample, previous(samples, index))));
    const scaled = series.filter((_, index) => this.lines[index].style !== "limit").flat();
    const top = roundUp(Math.max(this.least, ...scaled.filter(Number.isFinite)));
    const x = (sample) => WIDTH - ((now - sample.time) / WINDOW_SECONDS) * (WIDTH - LEFT);
    const y = (value) => BOTTOM - (value / top) * (BOTTOM - TOP);

    setText(this.note, this.noteFor(newest));
    this.plot.replaceChildren();
    for (const level of [0, top / 2, top]) {
      add(this.plot, "line", { x1: LEFT, x2: WIDTH, y1: y(level), y2: y(level) });
      add(this.plot, "text", { x: LEFT - 6, y: y(level) + 3, "text-anchor": "end" }, this.format(level));
    }
    add(this.plot, "text", { x: LEFT, y: HEIGHT - 3 }, `${WINDOW_SECONDS} s ago`);
    add(this.plot, "text", { x: WIDTH, y: HEIGHT - 3, "text-anchor": "end" }, "now");

    // Last line first, so that the first is on top.
    for (const [index, values] of [...series.entries()].reverse()) {
      const shown = (at) => Number.isFinite(values[at]) && values[at] <= top && x(samples[at]) >= LEFT;
      const joined = (at) => shown(at) && shown(at - 1) && samples[at].follows;
      const step = (sample, at) => {
        if (!shown(at)) return "";
        const point = `${x(sample)} ${y(values[at])}`;
        // A sample with no neighbour is a short dash, since a dot is too small to see.
        return joined(at) ? `L${point}` : `M${point}${joined(at + 1) ? "" : "h-5"}`;
      };
      add(this.plot, "path", { class: this.lines[index].style, d: samples.map(step).join("") });
      setText(this.figures[index], this.format(values.at(-1)));
    }
  }
}
