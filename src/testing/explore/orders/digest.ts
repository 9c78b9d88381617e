// A digest of a position that leaves out ids, times and tallies, so that orders which end alike are searched once.
// It goes by what a value looks like and by a few names. A field that it does not know only makes it merge less.

/** The ids of calls, approvals and tickets, such as `c12_0f3a9c1b2e` and `m7`, and the keys that are made from them. */
const IDS = /(?<![0-9a-z])[a-z]+-?\d+_[0-9a-z]{8,}|^m\d+$/g;
const ISO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;
/** Times count to the minute, which keeps deadlines apart and loses the millisecond that each move takes. */
const MINUTE = 60_000;
const CENTURY = 100 * 365 * 86_400_000;
/** What only counts or reports the past. */
const TALLIES = new Set(["seq", "serial", "step", "usage", "usageByState", "path", "replies", "reported"]);
/** All that is under these names is the user's, and counts as it is. */
const VERBATIM = new Set(["data", "datas", "args", "subject", "payload", "result", "input", "output"]);

export class Digester {
  /** Texts recur in every position, so each is worked through once. */
  private readonly texts = new Map<string, number>();

  constructor(private readonly start: number) {}

  /** 53 bits, so that among a million positions a false merge has a chance of 1 in 18,000. */
  of(value: unknown): number {
    return this.walk(value, false);
  }

  private walk(value: unknown, isVerbatim: boolean): number {
    if (typeof value === "string") return this.text(isVerbatim ? value : this.blurred(value));
    if (typeof value === "number")
      return mix(1, isVerbatim || !this.isTime(value) ? this.text(String(value)) : this.minute(value));
    if (typeof value !== "object" || value === null) return value === true ? 2 : value === false ? 3 : 4;
    if (Array.isArray(value)) return value.reduce<number>((sum, item) => mix(sum, this.walk(item, isVerbatim)), 5);

    // The order of fields does not count, but that of entries which are keyed by ids does.
    let [sum, ids] = [6, 0];
    for (const key in value) {
      const item = (value as Record<string, unknown>)[key];
      if (item === undefined || (!isVerbatim && TALLIES.has(key))) continue;
      const name = isVerbatim ? key : this.blurred(key);
      const field = mix(this.text(name) + (name === key ? 0 : ++ids), this.walk(item, isVerbatim || VERBATIM.has(key)));
      sum = sum >= LIMIT - field ? sum - (LIMIT - field) : sum + field;
    }
    return mix(7, sum);
  }

  private readonly blurs = new Map<string, string>();

  private blurred(text: string): string {
    let blurred = this.blurs.get(text);
    if (blurred === undefined) {
      blurred = ISO_TIME.test(text) ? `at ${this.minute(Date.parse(text))}` : text.replace(IDS, "an id");
      this.blurs.set(text, blurred);
    }
    return blurred;
  }

  private text(text: string): number {
    let number = this.texts.get(text);
    if (number === undefined) this.texts.set(text, (number = mix(8, this.texts.size)));
    return number;
  }

  private isTime(value: number): boolean {
    return value >= this.start && value < this.start + CENTURY;
  }

  private minute(time: number): number {
    return Math.abs(Math.floor((time - this.start) / MINUTE));
  }
}

const HALF = 2 ** 32;
const LIMIT = 2 ** 53;

/** Mixes two whole numbers of up to 53 bits into one. */
function mix(a: number, b: number): number {
  let low = scramble(scramble(a >>> 0) + (b >>> 0) + 0x9e3779b9);
  const high = scramble(scramble(((a / HALF) >>> 0) ^ low ^ Math.imul(a >>> 0, 0x2545f491)) + ((b / HALF) >>> 0));
  low = scramble(low ^ Math.imul(high, 0x9e3779b1));
  return (high >>> 11) * HALF + (low >>> 0);
}

/** The finalizer of MurmurHash3. */
function scramble(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}
