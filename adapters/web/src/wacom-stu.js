// A WebHID driver for Wacom STU signing pads, which feeds a <signature-capture>.

const VENDOR = 0x056a;
const MODELS = { 0xa1: "500", 0xa2: "300", 0xa3: "520", 0xa4: "430", 0xa5: "530", 0xa6: "430V", 0xa8: "540", 0xa9: "541" };
const [CAPABILITY, CLEAR_SCREEN, INKING_MODE, OPTION_MODE] = [0x09, 0x20, 0x21, 0x32];
const [PEN_DATA, PEN_DATA_OPTION, PEN_DATA_COUNTED] = [0x01, 0x30, 0x34];
const PAYLOAD_SIZES = { [PEN_DATA]: 6, [PEN_DATA_OPTION]: 8, [PEN_DATA_COUNTED]: 10 };
const ENCRYPTED = [0x10, 0x31, 0x33];
const TIME_AND_SEQUENCE = 3;
const COUNTER_TRUSTED_MS = 30_000; // The counter wraps at 65.5 s, so a longer silence is timed by the host.

const signed16 = (value) => (value << 16) >> 16;

export function decodeReport(reportId, data) {
  if (!(data.byteLength >= PAYLOAD_SIZES[reportId])) return null;
  const flags = data.getUint16(0);
  return {
    inRange: Boolean(flags & 0x8000),
    touching: Boolean(flags & 0x1000),
    pressure: flags & 0x0fff,
    x: data.getUint16(2),
    y: data.getUint16(4),
    ...(reportId === PEN_DATA_COUNTED && { timeCount: data.getUint16(6), sequence: data.getUint16(8) }),
  };
}

export class WacomStu extends EventTarget {
  #device;
  #element;
  #pad;
  #fullPressure;
  #last = null;
  #listening = new AbortController();

  static get supported() {
    return Boolean(globalThis.navigator?.hid);
  }

  static async connect(element) {
    if (!WacomStu.supported) throw new Error("This browser has no WebHID, or the page is not served over HTTPS.");
    const filters = Object.keys(MODELS).map((productId) => ({ vendorId: VENDOR, productId: Number(productId) }));
    const allowed = await navigator.hid.getDevices();
    const known = allowed.find(({ vendorId, productId }) => vendorId === VENDOR && productId in MODELS);
    const device = known ?? (await navigator.hid.requestDevice({ filters }))[0];
    return device ? WacomStu.open(device, element) : null;
  }

  static async open(device, element) {
    if (!device.opened) await device.open();
    try {
      const stu = new WacomStu(device, element, await device.receiveFeatureReport(CAPABILITY));
      // Older models lack the option, and are then timed by when their reports arrive.
      await device.sendFeatureReport(OPTION_MODE, Uint8Array.of(TIME_AND_SEQUENCE)).catch(() => {});
      await device.sendFeatureReport(INKING_MODE, Uint8Array.of(1));
      await stu.#clearScreen();
      stu.#listen();
      return stu;
    } catch (error) {
      await device.close();
      throw error;
    }
  }

  /** A feature report comes with its id first, unlike an input report. */
  constructor(device, element, capability) {
    super();
    const [width, height, fullPressure] = [1, 3, 5].map((at) => capability.byteLength >= 7 && capability.getUint16(at));
    if (!(width && height && fullPressure)) throw new Error("The pad did not state its size and its range of pressure.");
    const name = device.productId in MODELS ? `Wacom STU-${MODELS[device.productId]}` : "Wacom STU";
    this.#device = device;
    this.#element = element;
    this.#pad = { width, height, device: { kind: "pen", name } };
    this.#fullPressure = fullPressure;
  }

  get name() {
    return this.#pad.device.name;
  }

  async close() {
    if (this.#listening.signal.aborted) return;
    this.#stop();
    try {
      await this.#clearScreen(); // The next customer must not see this one's signature.
      await this.#device.sendFeatureReport(INKING_MODE, Uint8Array.of(0));
    } finally {
      await this.#device.close();
    }
  }

  #listen() {
    const { signal } = this.#listening;
    this.#device.addEventListener("inputreport", (event) => this.#take(event), { signal });
    const onChange = () => this.#element.isEmpty && this.#clearScreen().catch((error) => this.#fail(error.message));
    this.#element.addEventListener("change", onChange, { signal });
    const onDisconnect = ({ device }) => {
      if (device !== this.#device) return;
      this.#stop();
      this.dispatchEvent(new Event("disconnect"));
    };
    navigator.hid?.addEventListener("disconnect", onDisconnect, { signal });
  }

  #stop() {
    this.#listening.abort();
    if (this.#last?.touching) this.#element.endStroke({ interrupted: true });
  }

  #fail(message) {
    this.dispatchEvent(new ErrorEvent("error", { message }));
  }

  #clearScreen() {
    return this.#device.sendFeatureReport(CLEAR_SCREEN, Uint8Array.of(0));
  }

  #take({ reportId, data, timeStamp }) {
    if (ENCRYPTED.includes(reportId)) {
      return this.#fail("The pad is encrypting its reports. Close the program that asked for that, and plug it in again.");
    }
    const report = decodeReport(reportId, data);
    if (!report) return;
    const [last, touching] = [this.#last, report.inRange && report.touching];
    const waited = last ? timeStamp - last.timeStamp : 0;
    const counted = last?.timeCount !== undefined && report.timeCount !== undefined && waited < COUNTER_TRUSTED_MS;
    const t = (last?.t ?? 0) + (counted ? signed16(report.timeCount - last.timeCount) : waited);
    this.#last = { t, timeStamp, timeCount: report.timeCount, touching };
    if (report.inRange) {
      const pressure = Math.min(report.pressure / this.#fullPressure, 1);
      this.#element.feed(this.#pad, { x: report.x, y: report.y, t, pressure, touching });
    } else if (last?.touching) {
      this.#element.endStroke();
    }
  }
}
