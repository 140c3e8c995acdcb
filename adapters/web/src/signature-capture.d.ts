export type DeviceKind = "pen" | "finger" | "mouse";

export interface Device {
  kind: DeviceKind;
  name?: string;
}

/** What `sv.loads` reads. Every list has one value for each point. */
export interface Signature {
  format: "sigverify";
  version: 1;
  device: DeviceKind | Device;
  x: number[];
  /** In the unit of x, growing downward. */
  y: number[];
  /** Seconds from the first point. */
  t: number[];
  /** 0, 1, 2... on the surface, -1 in the air. */
  stroke: number[];
  /** From 0 to 1. Left out unless it was measured, as are the angles. */
  pressure?: number[];
  /** Radians, as in Pointer Events. */
  azimuth?: number[];
  altitude?: number[];
  warnings?: "stroke_interrupted"[];
}

/** A surface other than the screen. Pass the same object with each of its points. */
export interface Pad {
  /** In the unit of its points. */
  width: number;
  height: number;
  device: Device;
}

export interface PadPoint {
  x: number;
  y: number;
  /** Milliseconds, from any origin. */
  t: number;
  touching: boolean;
  /** From 0 to 1. */
  pressure?: number;
  azimuth?: number;
  altitude?: number;
}

/** Fires `input` and `change` after each stroke, undo and clear. */
export class SignatureCapture extends HTMLElement {
  /** The signature as JSON text, or "" if there is none. A form sends this. */
  readonly value: string;
  readonly isEmpty: boolean;
  readonly form: HTMLFormElement | null;
  readonly validity: ValidityState;
  readonly validationMessage: string;
  name: string;
  required: boolean;
  disabled: boolean;
  checkValidity(): boolean;
  reportValidity(): boolean;
  toJSON(): Signature | null;
  /** Removes the last stroke. */
  undo(): void;
  clear(): void;
  /** For drivers: adds a point from a signing pad. */
  feed(pad: Pad, point: PadPoint): void;
  /** For drivers: ends the open stroke where no point says that the pen has lifted. */
  endStroke(options?: { interrupted?: boolean }): void;
}

declare global {
  interface HTMLElementTagNameMap {
    "signature-capture": SignatureCapture;
  }
}
