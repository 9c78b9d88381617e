// The bulk of what a rollover carries: the transcript, and the conversation so far. Both executions store it, so it is
// compressed. Nothing else is: Temporal UI and other languages' clients must be able to read it.
import { deflateSync, inflateSync } from "fflate/browser";
import type { TraceEvent } from "../machine/definition/types/status.js";
import type { Transcript } from "../machine/format/transcript.js";
import { bytes } from "../util/json.js";
import type { Carry } from "./record.js";

/** A shorter transcript is not worth it, and a longer one would hold up the workflow's thread. */
const COMPRESSED = { from: 32_000, to: 4_000_000 };
const EMPTY: Transcript = { shared: { messages: [] } };
/** The JSON in one part of a conversation, which is kept or dropped whole. */
const PART_BYTES = 100_000;
const LENGTH_BYTES = 4;

/** What is carried, and its transcript if that is apart. */
export function deflated<C extends Carry>(carry: C): [C, Uint8Array?] {
  const json = JSON.stringify(carry.state.transcript);
  if (json.length < COMPRESSED.from || json.length > COMPRESSED.to) return [carry];
  return [{ ...carry, state: { ...carry.state, transcript: EMPTY } }, deflate(json)];
}

export function inflated<C extends Carry>(carry: C, transcript: unknown): C {
  if (!(transcript instanceof Uint8Array)) return carry;
  return { ...carry, state: { ...carry.state, transcript: inflate<Transcript>(transcript) } };
}

/**
 * Adds what was said in these trace events to the conversation that the execution was given, and keeps the latest that
 * fit in `room` bytes. A conversation is a row of compressed parts, each after its length, so none is compressed twice.
 */
export function withConversation(given: unknown, trace: TraceEvent[], room: number): Uint8Array | undefined {
  const earlier = partsOf(given);
  if (earlier.length === 0 && !trace.some(isSpeech)) return undefined;
  const kept: Uint8Array[] = [];
  let size = 0;
  for (const part of latestFirst(earlier, trace.filter(isOfConversation))) {
    if (size + LENGTH_BYTES + part.length > room) break;
    size += LENGTH_BYTES + part.length;
    kept.push(part);
  }
  const joined = new Uint8Array(size);
  for (const part of kept) {
    joined.set(part, (size -= part.length));
    new DataView(joined.buffer).setUint32((size -= LENGTH_BYTES), part.length);
  }
  return joined;
}

export function conversationIn(given: unknown): TraceEvent[] {
  return partsOf(given).flatMap((part) => inflate<TraceEvent[]>(part));
}

function* latestFirst(earlier: Uint8Array[], events: TraceEvent[]): Iterable<Uint8Array> {
  for (let end = events.length, start = end; end > 0; end = start) {
    for (let size = 0; start > 0 && size < PART_BYTES;) size += bytes(events[--start]);
    yield deflate(JSON.stringify(events.slice(start, end)));
  }
  yield* earlier.toReversed();
}

function partsOf(given: unknown): Uint8Array[] {
  if (!(given instanceof Uint8Array)) return [];
  const [view, parts] = [new DataView(given.buffer, given.byteOffset, given.length), [] as Uint8Array[]];
  for (let at = 0; at < given.length;) {
    const start = at + LENGTH_BYTES;
    parts.push(given.subarray(start, (at = start + view.getUint32(at))));
  }
  return parts;
}

function isSpeech(event: TraceEvent): boolean {
  if (event.type === "approval") return Boolean(event.approval.askUser);
  return event.type === "message" || event.type === "reply";
}

/** Beside speech, a page needs to know how questions ended, and where turns begin and end. */
function isOfConversation(event: TraceEvent): boolean {
  if (event.type === "guardrail") return event.direction === "input";
  return isSpeech(event) || event.type === "closed" || event.type === "settled";
}

function deflate(json: string): Uint8Array {
  return deflateSync(new TextEncoder().encode(json), { level: 3 });
}

function inflate<T>(compressed: Uint8Array): T {
  return JSON.parse(new TextDecoder().decode(inflateSync(compressed))) as T;
}
