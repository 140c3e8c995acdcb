// Choosing, among a pen, a palm, fingers and a mouse, the one pointer that is signing.

const KINDS = { pen: "pen", touch: "finger", mouse: "mouse" };
const [CONTACT, BARREL, ERASER] = [1, 2, 32];
const SLOP = 8; // CSS pixels. A contact that stays within them may be a resting finger.
const PALM_SIZE = 100; // CSS pixels.
const PEN_NEARBY_MS = 1000;

function angles({ azimuthAngle, altitudeAngle, tiltX = 0, tiltY = 0 }) {
  if (altitudeAngle > 0 && altitudeAngle < Math.PI / 2) return { azimuth: azimuthAngle, altitude: altitudeAngle };
  const [across, down] = [tiltX, tiltY].map((tilt) => Math.tan((tilt * Math.PI) / 180));
  return {
    azimuth: (Math.atan2(down, across) + 2 * Math.PI) % (2 * Math.PI),
    altitude: Math.atan2(1, Math.hypot(across, down)),
  };
}

function touches({ pointerType, buttons, pressure }) {
  if (pointerType === "touch") return true;
  if (buttons & ERASER) return false;
  return Boolean(buttons & CONTACT || (pointerType === "pen" && buttons & BARREL && pressure > 0));
}

const wandered = (points) => points.some(({ x, y }) => Math.hypot(x - points[0].x, y - points[0].y) > SLOP);

export class Pointers {
  #pad;
  /** The id of the pointer whose stroke is open. */
  #writing = null;
  /** The points of other fingers, any of which takes over by being first to move. */
  #rivals = new Map();
  #penSeenAt = -Infinity;

  /** `pad` has `recording`, `fromClient()`, `begin(device)`, `add(point)`, `end(options)`, `dropStroke()` and `discard()`. */
  constructor(pad) {
    this.#pad = pad;
  }

  /** Forgets the pointers that are down. They write nothing more until they land again. */
  release() {
    this.#writing = null;
    this.#rivals.clear();
  }

  /** Returns whether the pointer is to be captured. */
  down(event) {
    const kind = this.#kindOf(event);
    if (!touches(event) || (kind === "finger" && this.#isPalm(event))) return false;
    const { recording } = this.#pad;
    if (kind === "finger" && recording.kind === kind && recording.open) {
      if (!wandered(recording.open.points)) this.#rivals.set(event.pointerId, this.#points(event));
      return true;
    }
    if (recording.device && recording.device !== kind) {
      // A palm often lands before the pen does, and a stray click must not shut out a finger.
      const yields = recording.kind !== "pen" && (kind === "pen" || (recording.onlyDots(SLOP) && !recording.open));
      if (!yields) return false;
      this.#pad.discard();
    }
    this.#begin(event.pointerId, kind, this.#points(event));
    return true;
  }

  move(event) {
    const kind = this.#kindOf(event);
    const { recording } = this.#pad;
    if (event.pointerId === this.#writing) {
      if (!touches(event)) return this.#end({ interrupted: event.buttons === 0 });
      if (kind === "finger" && this.#isPalm(event) && !wandered(recording.open.points)) return this.#dropStroke();
      this.#points(event).forEach(this.#pad.add);
      if (this.#rivals.size && wandered(recording.open.points)) this.#rivals.clear();
    } else if (this.#rivals.has(event.pointerId)) {
      const points = this.#rivals.get(event.pointerId);
      points.push(...this.#points(event));
      if (wandered(points)) {
        this.#dropStroke();
        this.#begin(event.pointerId, kind, points);
      }
    } else if (kind === "pen" && recording.device === kind && !recording.open) {
      // With the barrel button held, a pen lands without a pointerdown.
      if (touches(event) && event.buttons & BARREL) this.#begin(event.pointerId, kind, this.#points(event));
      else if (!event.buttons) this.#points(event).forEach(this.#pad.add);
    }
  }

  up(event) {
    this.#rivals.delete(event.pointerId);
    if (event.pointerId !== this.#writing) return;
    const [point] = this.#points(event);
    const last = this.#pad.recording.open.points.at(-1);
    if (last && Math.hypot(point.x - last.x, point.y - last.y) > 1e-3) this.#pad.add(point);
    this.#end();
  }

  cancel(event) {
    this.#rivals.delete(event.pointerId);
    if (event.pointerId !== this.#writing) return;
    // Systems cancel a touch once they take it for a palm.
    if (event.pointerType === "touch" && !wandered(this.#pad.recording.open.points)) this.#dropStroke();
    else this.#end({ interrupted: true });
  }

  #kindOf(event) {
    if (event.pointerType === "pen") this.#penSeenAt = event.timeStamp;
    return KINDS[event.pointerType] ?? "mouse";
  }

  #isPalm({ width, height, timeStamp }) {
    return Math.max(width, height) > PALM_SIZE || timeStamp - this.#penSeenAt < PEN_NEARBY_MS;
  }

  /** The coalesced samples or the event itself, never both. */
  #points(event) {
    const merged = event.type === "pointermove" ? event.getCoalescedEvents?.() : null;
    const matrix = this.#pad.fromClient();
    return (merged?.length ? merged : [event]).map((sample) => {
      const { x, y } = matrix.transformPoint({ x: sample.clientX, y: sample.clientY });
      const pen = event.pointerType === "pen" ? { pressure: sample.pressure, ...angles(sample) } : {};
      return { x, y, t: sample.timeStamp, ...pen };
    });
  }

  #begin(pointerId, kind, points) {
    this.release();
    this.#pad.begin(kind);
    this.#writing = pointerId;
    points.forEach(this.#pad.add);
  }

  #end(options) {
    this.release();
    this.#pad.end(options);
  }

  #dropStroke() {
    this.release();
    this.#pad.dropStroke();
  }
}
