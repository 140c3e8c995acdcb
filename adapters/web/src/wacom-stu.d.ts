import type { SignatureCapture } from "./signature-capture.js";

/** The part of WebHID's HIDDevice that is used. TypeScript's own library lacks it. */
export interface HidDevice extends EventTarget {
  readonly opened: boolean;
  readonly productId: number;
  open(): Promise<void>;
  close(): Promise<void>;
  receiveFeatureReport(reportId: number): Promise<DataView>;
  sendFeatureReport(reportId: number, data: BufferSource): Promise<void>;
}

/** In the pad's own units. */
export interface PenReport {
  inRange: boolean;
  touching: boolean;
  pressure: number;
  x: number;
  y: number;
  timeCount?: number;
  sequence?: number;
}

/** `data` is the payload, without the id. Gives null for anything but a whole, unencrypted pen report. */
export function decodeReport(reportId: number, data: DataView): PenReport | null;

/** Fires `disconnect` when the pad is unplugged, and `error`, an ErrorEvent, when it cannot be used. */
export class WacomStu extends EventTarget {
  private constructor();
  /** Whether the browser has WebHID. */
  static readonly supported: boolean;
  /** Call it from a click. Gives null if the person chose no pad. */
  static connect(element: SignatureCapture): Promise<WacomStu | null>;
  /** For a device that you asked for yourself. */
  static open(device: HidDevice, element: SignatureCapture): Promise<WacomStu>;
  readonly name: string;
  /** Wipes the pad's screen and lets it go. */
  close(): Promise<void>;
}
