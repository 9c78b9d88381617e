// What a model saw, assembled again from the run as it stood at each call.
import type { TraceEvent } from "../machine/definition/types/status.js";
import { activeVisit, type RunState } from "../machine/format/snapshot.js";
import { contextOf } from "../machine/format/transcript.js";
import { assemble, assembleConfirmation } from "../machine/prompt/assemble.js";
import { quote } from "../util/text.js";
import { RefusedError } from "./errors.js";
import { recordedStatus } from "./follow.js";
import type { Link } from "./link.js";
import { readEvents, readPast } from "./past.js";

export interface PastRequest {
  step: number;
  state: string;
  /** Absent where no model answered. */
  model?: string;
  request: ReturnType<typeof assemble>["request"];
  /** The worker replaced this many of the oldest messages by an outline before it sent them. */
  compacted?: number;
  /** What the answer made the agent say to the user. */
  reply?: string;
}

/** The call at `step`; or the last call of each visit, which holds all that the visit's earlier ones did. */
export async function* readRequests(link: Link, id: string, step?: number): AsyncIterable<PastRequest> {
  const { step: latest } = await recordedStatus(link, id);
  const events = await readEvents(link, id);
  const entries = events.flatMap((event) => (event.type === "entered" && event.step <= latest ? [event.step] : []));
  // Every step that enters no state is a model call.
  const visits = entries.map((entry, index) => ({ first: entry + 1, last: (entries[index + 1] ?? latest + 1) - 1 }));

  if (step !== undefined) {
    const found = step <= latest && requestOf(await readPast(link, id, step), step, events);
    if (found) return yield found;
    const message = `Step ${step} of the run ${quote(id)} is no model call. \`stateline trace\` shows the steps.`;
    throw new RefusedError("invalid", message);
  }
  const compactions = events.flatMap((event, index) =>
    event.type === "model" && events[index - 1]?.type === "compacted" ? [event.step] : [],
  );
  for (const { first, last } of visits) {
    const found: PastRequest[] = [];
    let covered = false;
    for (let at = last; at >= first; at--) {
      // A call that was compacted is the last to hold the messages that it dropped.
      if (covered && !compactions.includes(at)) continue;
      const past = await readPast(link, id, at);
      const request = requestOf(past, at, events);
      if (request) found.unshift(request);
      covered ||= request !== undefined && past.snapshot.visit.asking?.reading === undefined;
    }
    yield* found;
  }
}

/** Undefined where the step is no model call. */
export function requestOf(
  { snapshot, transcript }: RunState,
  step: number,
  events: TraceEvent[],
): PastRequest | undefined {
  const { self, state, data } = snapshot;
  const visit = activeVisit(snapshot);
  if (visit.asking?.step !== step) return undefined;
  const index = events.findIndex((event) => event.type === "model" && event.step === step);
  const [before, answer, after] = index < 0 ? [] : [events[index - 1], events[index], events[index + 1]];
  const model = answer?.type === "model" ? answer.model : undefined;
  const stablePrefix = answer?.type === "model" && answer.stablePrefix;
  const asker = { id: self.id, agent: self.agent, state };

  const { reading } = visit.asking;
  const { request } = reading
    ? assembleConfirmation(reading.confirm, asker)
    : assemble(contextOf(transcript, data), asker, { name: model ?? "", window: Infinity, stablePrefix });
  return {
    ...{ step, state, model, request },
    ...(before?.type === "compacted" && { compacted: before.messages }),
    ...(after?.type === "reply" && { reply: after.text }),
  };
}
