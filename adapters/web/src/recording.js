// The points of one signature, and their JSON.

const MAX_POINTS = 150_000; // Keeps the JSON under what sigverify reads.
const MAX_HOVER_POINTS = 2_000; // Between two strokes.
const IN_AIR = -1;

const rounded = (value, digits) => Number(value.toFixed(digits));

export class Recording {
  /** Each has the `hover` that led to it, its `points`, and whether it was `interrupted`. */
  strokes = [];
  /** The stroke that is being written. */
  open = null;
  /** As in the JSON: a kind, or an object with `kind` and `name`. */
  device = null;
  #hover = [];
  #count = 0;

  get kind() {
    return this.device?.kind ?? this.device;
  }

  begin(device) {
    this.end({ interrupted: true });
    this.device = device;
    this.open = { hover: this.#hover, points: [], interrupted: false };
    this.#hover = [];
    this.strokes.push(this.open);
  }

  /** Adds to the open stroke, or else to the path through the air. */
  add(point) {
    if (!this.strokes.length) return;
    const list = this.open?.points ?? this.#hover;
    const last = list.at(-1);
    // Some browsers deliver a batch of coalesced events twice.
    if (last && (point.t < last.t || (point.t === last.t && point.x === last.x && point.y === last.y))) return;
    if (this.#count >= MAX_POINTS) {
      if (this.open) this.open.interrupted = true;
    } else if (this.open || list.length < MAX_HOVER_POINTS) {
      list.push(point);
      this.#count += 1;
    }
  }

  end({ interrupted = false } = {}) {
    if (!this.open) return;
    this.open.interrupted ||= interrupted;
    if (!this.open.points.length) this.undo();
    this.open = null;
  }

  undo() {
    const stroke = this.strokes.pop();
    this.#count -= this.#hover.length + (stroke ? stroke.hover.length + stroke.points.length : 0);
    this.#hover = [];
    this.open = null;
    if (!this.strokes.length) this.device = null;
  }

  clear() {
    while (this.strokes.length) this.undo();
  }

  /** Whether no stroke leaves the circle of this radius round its start. */
  onlyDots(radius) {
    return this.strokes.every(({ points }) =>
      points.every(({ x, y }) => Math.hypot(x - points[0].x, y - points[0].y) <= radius),
    );
  }

  toJSON() {
    const ink = this.strokes.flatMap(({ points }) => points);
    if (!ink.length) return null;
    const all = this.strokes.flatMap(({ hover, points }) => [...hover, ...points]);
    const json = {
      format: "sigverify",
      version: 1,
      device: this.device,
      x: all.map(({ x }) => rounded(x, 3)),
      y: all.map(({ y }) => rounded(y, 3)),
      t: all.map(({ t }) => rounded((t - all[0].t) / 1000, 6)),
      stroke: this.strokes.flatMap(({ hover, points }, number) => [
        ...hover.map(() => IN_AIR),
        ...points.map(() => number),
      ]),
    };
    // Browsers fill what a device cannot measure with a constant, and with 0 for pressure as it lifts.
    const measured = {
      pressure: ink.filter(({ pressure }) => pressure > 0),
      azimuth: ink,
      altitude: ink,
    };
    for (const [name, points] of Object.entries(measured)) {
      if (points.some((point) => point[name] !== points[0][name]) && all.every((point) => name in point)) {
        json[name] = all.map((point) => rounded(point[name], 5));
      }
    }
    if (this.strokes.some(({ interrupted }) => interrupted)) json.warnings = ["stroke_interrupted"];
    return json;
  }
}
