// Drawing a recording on a canvas, and mapping the page onto it.

const LINE_WIDTH = 2.4; // CSS pixels, at half pressure.

const between = (a, b) => [(a.x + b.x) / 2, (a.y + b.y) / 2];

export class Ink {
  /** The size of the surface on which the first stroke began. Points keep its units, whatever the canvas does later. */
  surface = null;
  #canvas;
  #corners;
  #recording;
  #drawn = new Map();
  #frame = 0;

  /** `corners` are elements at the canvas's top left, top right and bottom left. */
  constructor(canvas, corners, recording) {
    this.#canvas = canvas;
    this.#corners = corners;
    this.#recording = recording;
  }

  /** In CSS pixels, before any transform. */
  get size() {
    const { width, height } = getComputedStyle(this.#canvas);
    return { width: parseFloat(width) || 1, height: parseFloat(height) || 1 };
  }

  /** From the surface to the canvas's CSS pixels: centred, with one scale for both axes. */
  #view() {
    const size = this.size;
    const surface = this.surface ?? size;
    const scale = Math.min(size.width / surface.width, size.height / surface.height);
    const [left, top] = [(size.width - scale * surface.width) / 2, (size.height - scale * surface.height) / 2];
    return new DOMMatrix([scale, 0, 0, scale, left, top]);
  }

  /** From client coordinates to the surface, through any scrolling, scaling or turning of the element. */
  fromClient() {
    const [origin, right, below] = this.#corners.map((corner) => corner.getBoundingClientRect());
    const { width, height } = this.size;
    const across = [(right.x - origin.x) / width, (right.y - origin.y) / width];
    const down = [(below.x - origin.x) / height, (below.y - origin.y) / height];
    return new DOMMatrix([...across, ...down, origin.x, origin.y]).multiply(this.#view()).inverse();
  }

  /** Draws what was added, at the next frame. */
  extend() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  redraw() {
    const { width, height } = this.size;
    // Setting either also wipes the canvas.
    this.#canvas.width = Math.max(1, Math.round(width * devicePixelRatio));
    this.#canvas.height = Math.max(1, Math.round(height * devicePixelRatio));
    this.#drawn.clear();
    this.#draw();
  }

  #draw() {
    const context = this.#canvas.getContext("2d");
    const view = this.#view();
    context.setTransform(new DOMMatrix().scale(this.#canvas.width / this.size.width).multiply(view));
    context.strokeStyle = context.fillStyle = getComputedStyle(this.#canvas).color;
    context.lineCap = "round";
    for (const stroke of this.#recording.strokes) {
      // A point's curve ends halfway to the next, so the last one waits until the stroke ends.
      const ready = stroke.points.length - (stroke === this.#recording.open ? 1 : 0);
      for (let index = this.#drawn.get(stroke) ?? 0; index < ready; index += 1) {
        this.#curve(context, stroke.points, index, view.a);
      }
      this.#drawn.set(stroke, Math.max(ready, 0));
    }
  }

  #curve(context, points, index, scale) {
    const point = points[index];
    context.lineWidth = (LINE_WIDTH * (0.5 + (point.pressure ?? 0.5))) / scale;
    context.beginPath();
    if (index === 0) {
      context.arc(point.x, point.y, context.lineWidth / 2, 0, 2 * Math.PI);
      context.fill();
      context.beginPath();
    }
    context.moveTo(...between(points[index - 1] ?? point, point));
    context.quadraticCurveTo(point.x, point.y, ...between(point, points[index + 1] ?? point));
    context.stroke();
  }
}
