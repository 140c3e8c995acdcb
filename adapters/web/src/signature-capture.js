// <signature-capture>: records a signature as the JSON that sigverify reads.

import { Ink } from "./ink.js";
import { Pointers } from "./pointers.js";
import { Recording } from "./recording.js";

const STYLE = `
  :host { display: grid; grid-template: minmax(0, 1fr) auto / minmax(0, 1fr); box-sizing: border-box;
    width: 100%; height: 16rem; color: #1c2b4a; background: #fff; border: 1px solid #767676; border-radius: .5rem;
    overflow: hidden; }
  :host([hidden]), :host([no-controls]) [part=controls] { display: none; }
  :host(:disabled) { opacity: .6; }
  #surface { position: relative; touch-action: none; cursor: crosshair;
    user-select: none; -webkit-user-select: none; -webkit-touch-callout: none; }
  :host(:disabled) #surface { touch-action: auto; cursor: not-allowed; }
  canvas { position: absolute; inset: 0; width: 100%; height: 100%; }
  i { position: absolute; left: 0; top: 0; }
  i:nth-of-type(2) { left: 100%; }
  i:nth-of-type(3) { top: 100%; }
  [part=controls] { display: flex; justify-content: flex-end; gap: .5rem; padding: .25rem; border-top: 1px solid #d4d4d8; }
  button { font: inherit; color: inherit; background: none; border: 0; min-width: 4rem; min-height: 2.75rem; cursor: pointer; }
  button:disabled { opacity: .45; cursor: default; }
`;

/** Built without innerHTML, which a strict content security policy forbids. */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Frameworks import modules on the server too, where there is no HTMLElement.
export class SignatureCapture extends (globalThis.HTMLElement ?? Object) {
  static formAssociated = true;
  static observedAttributes = ["required", "required-message"];

  #internals = this.attachInternals();
  #recording = new Recording();
  #ink;
  #pointers;
  #surface;
  #buttons;
  #attached = null;
  #disabled = false;
  #padHeld = false;

  constructor() {
    super();
    const canvas = element("canvas", { part: "canvas", "aria-hidden": "true" });
    const corners = [0, 1, 2].map(() => element("i", {}));
    this.#surface = element("div", { id: "surface", tabindex: "-1" }, canvas, ...corners);
    this.#buttons = Object.entries({ undo: "Undo", clear: "Clear" }).map(([name, label]) => {
      const button = element("button", { type: "button", part: `button ${name}` }, element("slot", { name }, label));
      button.addEventListener("click", (event) => this.#press(name, event));
      return button;
    });
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#surface, element("div", { part: "controls" }, ...this.#buttons));
    this.#internals.role = "group";
    this.#internals.ariaLabel = "Signature";
    this.#ink = new Ink(canvas, corners, this.#recording);
    this.#pointers = new Pointers({
      recording: this.#recording,
      fromClient: () => this.#ink.fromClient(),
      begin: (device) => this.#begin(device, this.#ink.size),
      add: (point) => this.#add(point),
      end: (options) => this.#end(options),
      dropStroke: () => this.#remove("undo"),
      discard: () => this.#remove("clear"),
    });
    this.#listen();
    this.#publish();
  }

  get value() {
    return this.isEmpty ? "" : JSON.stringify(this.#recording);
  }

  get isEmpty() {
    return this.#recording.strokes.length === 0;
  }

  get form() {
    return this.#internals.form;
  }

  get validity() {
    return this.#internals.validity;
  }

  get validationMessage() {
    return this.#internals.validationMessage;
  }

  get name() {
    return this.getAttribute("name") ?? "";
  }

  set name(name) {
    this.setAttribute("name", name);
  }

  get required() {
    return this.hasAttribute("required");
  }

  set required(required) {
    this.toggleAttribute("required", Boolean(required));
  }

  get disabled() {
    return this.hasAttribute("disabled");
  }

  set disabled(disabled) {
    this.toggleAttribute("disabled", Boolean(disabled));
  }

  checkValidity() {
    return this.#internals.checkValidity();
  }

  reportValidity() {
    return this.#internals.reportValidity();
  }

  toJSON() {
    return this.#recording.toJSON();
  }

  undo() {
    this.#edit("undo");
  }

  clear() {
    this.#edit("clear");
  }

  feed(pad, { touching, ...point }) {
    const recording = this.#recording;
    this.#padHeld &&= touching;
    if (this.#disabled || this.#padHeld) return;
    if (recording.device !== pad.device) {
      // A pad takes over from stray touches on the screen, but never from another pen.
      if (!touching || recording.kind === "pen") return;
      this.#pointers.release();
      if (!this.isEmpty) this.#remove("clear");
    }
    if (touching && !recording.open) this.#begin(pad.device, { width: pad.width, height: pad.height });
    if (!touching) this.#end();
    this.#add(point);
  }

  endStroke({ interrupted = false } = {}) {
    this.#pointers.release();
    this.#end({ interrupted });
  }

  connectedCallback() {
    this.#attached = new AbortController();
    const { signal } = this.#attached;
    const resizes = new ResizeObserver(() => this.#resized());
    resizes.observe(this.#surface);
    signal.addEventListener("abort", () => resizes.disconnect());
    screen.orientation?.addEventListener("change", () => this.#resized(), { signal });
    this.#followDensity(signal);
  }

  disconnectedCallback() {
    this.#attached.abort();
    this.endStroke({ interrupted: true });
  }

  attributeChangedCallback() {
    this.#publish();
  }

  formResetCallback() {
    this.clear();
  }

  formDisabledCallback(disabled) {
    this.#disabled = disabled;
    this.endStroke({ interrupted: true });
    this.#publish();
  }

  #listen() {
    const on = (type, handler) => this.#surface.addEventListener(type, handler, { passive: false });
    on("pointerdown", (event) => {
      if (this.#disabled || !this.#pointers.down(event)) return;
      event.preventDefault();
      // An event made by a script has no live pointer to capture.
      if (event.isTrusted) this.#surface.setPointerCapture(event.pointerId);
    });
    on("pointermove", (event) => this.#disabled || this.#pointers.move(event));
    on("pointerup", (event) => this.#pointers.up(event));
    on("pointercancel", (event) => this.#pointers.cancel(event));
    on("lostpointercapture", (event) => this.#pointers.cancel(event));
    // A long press would open a menu, and iPadOS's Scribble would swallow quick strokes.
    for (const type of ["contextmenu", "touchmove"]) on(type, (event) => this.#disabled || event.preventDefault());
  }

  #followDensity(signal) {
    const onChange = () => {
      this.#ink.redraw();
      this.#followDensity(signal);
    };
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", onChange, { signal, once: true });
  }

  /** The surface has moved under the pen, so going on would draw a jump. A signing pad's has not. */
  #resized() {
    if (typeof this.#recording.device === "string") this.endStroke({ interrupted: true });
    this.#ink.redraw();
  }

  /** The heel of a hand that is writing can land on a button. */
  #press(name, { pointerType }) {
    if (pointerType !== "touch" || !this.#recording.open) this[name]();
  }

  #begin(device, surface) {
    if (this.isEmpty) this.#ink.surface = surface;
    this.#recording.begin(device);
  }

  #add(point) {
    this.#recording.add(point);
    this.#ink.extend();
  }

  #end(options) {
    if (!this.#recording.open) return;
    this.#recording.end(options);
    this.#ink.extend();
    this.#announce();
  }

  #edit(how) {
    this.#pointers.release();
    this.#padHeld = Boolean(this.#recording.open);
    if (!this.isEmpty) this.#remove(how);
  }

  #remove(how) {
    this.#recording[how]();
    if (this.isEmpty) this.#ink.surface = null;
    this.#ink.redraw();
    this.#announce();
  }

  #announce() {
    this.#publish();
    for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  }

  #publish() {
    // With no state given, the browser would keep the signature in its session history.
    this.#internals.setFormValue(this.value, null);
    const message = this.getAttribute("required-message") || "Please sign here.";
    this.#internals.setValidity({ valueMissing: this.required && this.isEmpty }, message, this.#surface);
    for (const button of this.#buttons) button.disabled = this.#disabled || this.isEmpty;
  }
}

if (globalThis.customElements && !customElements.get("signature-capture")) {
  customElements.define("signature-capture", SignatureCapture);
}
