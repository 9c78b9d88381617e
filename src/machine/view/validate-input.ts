// Judges an input against a snapshot. It changes nothing and runs no machine function, so update validators use it too.
import { iso } from "../../util/duration.js";
import { equal, own } from "../../util/json.js";
import { formatSize, listOf, quote } from "../../util/text.js";
import { readerIsAhead, writeIsAhead } from "../definition/ahead.js";
import { toolOf, type Definition } from "../definition/definition.js";
import { eventsOf, UNDELIVERED } from "../definition/events.js";
import { isChat } from "../definition/inheritance.js";
import { parseSafely } from "../definition/schema.js";
import type { Undelivered } from "../definition/types/contract.js";
import type { Vote } from "../definition/types/scope.js";
import { isInDoubt, isPaused, type OpenApproval, type Snapshot } from "../format/snapshot.js";
import { INPUT_NAMES, LIMITS, type InputBody, type InputName } from "../format/wire.js";
import { isRepeat, isScreening, nameOf, openQuestions, sizeOf, type Delivery } from "./messages.js";
import { parseInput } from "./parse-input.js";
import { blockIdOf, blockIdsOf, ownBlocks, rolesOf, summarize } from "./status.js";
import { validateAnswer } from "./validate-answer.js";
import { validateIntervention, type Intervention } from "./validate-intervention.js";
import { childWith, refuse, unentitled, type InputVerdict } from "./verdict.js";

const AGAIN = " If the call has blocked again, the status has the new block's id.";

export function validateInput(
  machine: Definition | undefined,
  run: Snapshot,
  name: string,
  body: unknown,
  at: number,
): InputVerdict {
  if (!INPUT_NAMES.includes(name as InputName)) {
    return refuse("unknown", `A run takes no signal named ${quote(name)}. It takes: ${listOf(INPUT_NAMES)}.`);
  }
  const parsed = parseInput(name as InputName, body);
  if (parsed.problem !== undefined) return refuse("invalid", parsed.problem);
  if (name === "decide") return validateDecision(machine, run, parsed.value as InputBody<"decide">, at);
  if (name === "resolve") return validateResolution(machine, run, parsed.value as InputBody<"resolve">);
  if (name === "answer") return validateAnswer(machine, run, parsed.value as InputBody<"answer">, at);
  if (name === "event") return validateEvent(machine, run, parsed.value as InputBody<"event">, at);
  if (name !== "message") return validateIntervention(machine, run, { name, body: parsed.value } as Intervention);
  const { text, files, by, id, timeZone, locale, seen } = parsed.value as InputBody<"message">;
  const verdict = validateDelivery(
    run,
    {
      name,
      payload: text,
      files: files?.length ? files : undefined,
      by: by?.id,
      id,
      seen,
      region: { timeZone, locale },
    },
    at,
  );
  if (!("deliver" in verdict) || !machine || hasReader(machine, run)) return verdict;
  const remedy = "Give the machine a `meanwhile`, or send an event or a cancel.";
  return refuse(
    "unheard",
    `No chat, handler or approver would read a message in ${quote(run.state)} or later. ${remedy}`,
  );
}

/** Whether anyone can read a message, now or later. Before a write, the model of a past chat can, and so can past approvers. */
function hasReader(
  machine: Definition,
  { state, detours = [], exits = [], approvals, grants, family }: Snapshot,
): boolean {
  const places = [state, ...detours.map((it) => it.state), ...exits.flatMap((it) => ("to" in it ? it.to : []))];
  const hasPastReader = grants.length > 0 || family?.reader !== undefined || Object.values(machine.states).some(isChat);
  const reads = (name: string): boolean =>
    readerIsAhead(machine, name) || (hasPastReader && writeIsAhead(machine, name));
  return !own(machine.states, state) || Object.keys(approvals).length > 0 || places.some(reads);
}

function validateEvent(
  machine: Definition | undefined,
  run: Snapshot,
  event: InputBody<"event">,
  at: number,
): InputVerdict {
  const { name, id } = event;
  const by = event.by?.id;
  // A worker that lacks the agent keeps the event; the state that takes it validates it again.
  if (!machine && name !== "message" && !own(eventsOf(machine), name))
    return validateDelivery(run, { name, payload: event.payload ?? null, by, id }, at);
  const { events = {} } = machine?.contract ?? {};
  const schema = own(eventsOf(machine), name);
  if (!schema)
    return refuse("unknown", `This agent has no event named ${quote(name)}. It has: ${listOf(Object.keys(events))}.`);
  const parsed = parseSafely(schema, event.payload ?? null, "payload");
  if (parsed.problem !== undefined) return refuse("invalid", parsed.problem);
  if (name === UNDELIVERED) {
    const { seq, reason } = parsed.value as Undelivered;
    if (seq > run.seq)
      return refuse("unknown", `The run has made no reply ${seq}. Give the \`seq\` that \`deliver\` got.`);
    if (run.ending) return refuse("ended", `The run has ended, and its reply ${seq} did not arrive: ${reason}`);
  }
  return validateDelivery(run, { name, payload: parsed.value, by, id }, at);
}

function validateDelivery(run: Snapshot, delivery: Delivery, at: number): InputVerdict {
  if (isRepeat(run, nameOf(delivery), delivery.id)) return { repeat: delivery.id! };
  if (run.ending) return refuse("ended", "The run has ended.");
  // An answer to a question takes no room in the inbox.
  if (delivery.name === "message" && !isScreening(run) && openQuestions(run, at, delivery.seen).length > 0)
    return { deliver: delivery };
  // Messages and events each have their own room, so that events which no state takes cannot silence the user.
  const isMessage = delivery.name === "message";
  const waiting = run.inbox.filter(
    ({ name, place }) => (name === "message") === isMessage && (place === "inbox" || place === "guardrail"),
  );
  const size = waiting.reduce((sum, item) => sum + item.size, sizeOf(delivery));
  if (waiting.length < LIMITS.inboxItems && size <= LIMITS.inboxBytes) return { deliver: delivery };
  const limit = `${LIMITS.inboxItems} ${isMessage ? "messages" : "events"} or ${formatSize(LIMITS.inboxBytes)}`;
  return refuse("full", `The inbox is full (${limit}). Send it again once the run has taken some.`);
}

function notOpen(run: Snapshot, what: string, id: string): InputVerdict {
  const outcome = run.closed.findLast((closed) => closed.id === id && !closed.isCall)?.outcome;
  if (outcome === "expired") return refuse("expired", `The ${what} ${id} has expired.`);
  if (outcome === "replaced")
    return refuse(
      "decided",
      `The ${what} ${id} was replaced, after an edit or a new message from the user. Read the new one, and decide on that.`,
    );
  if (outcome === "withdrawn")
    return refuse("decided", `The ${what} ${id} has already been withdrawn. The status lists what is open now.`);
  if (outcome)
    return refuse("decided", `The ${what} ${id} has already been ${outcome}.${outcome === "resolved" ? AGAIN : ""}`);
  if (run.ended) return refuse("ended", "The run has ended.");
  return refuse("unknown", `This run has no open ${what} ${quote(id)}. Its status lists what is open.`);
}

export function mayNotDecide(approval: OpenApproval, id: string, vote: Vote, at: number): InputVerdict | undefined {
  const { by, standing } = vote;
  if (standing && !approval.mayStand)
    return refuse(
      "invalid",
      `${id} can be approved only for itself. Vote without \`standing\`, which needs a tool's policy that allows it for this call.`,
    );
  if (approval.exclude?.includes(by.id)) {
    const why = approval.signers?.includes(by.id)
      ? "they gave another approval, and `distinct` asks for different people"
      : "its `exclude` names them";
    return refuse("unentitled", `${quote(by.id)} is excluded from ${id}, because ${why}. Someone else must decide it.`);
  }
  return unentitled(rolesOf(approval, at), by, "decide");
}

/** A comment of the user's goes to the input guardrail like any of their words, and the vote waits with it. */
function validateDecision(
  machine: Definition | undefined,
  run: Snapshot,
  decision: InputBody<"decide">,
  at: number,
): InputVerdict {
  const verdict = validateVote(machine, run, decision, at);
  const { comment = "" } = decision;
  const vote = { ...decision, comment: undefined };
  // A worker that lacks the agent cannot tell whether it has a guardrail.
  const isChecked = vote.by.id === "user" && comment.trim() !== "" && (!machine || machine.guardrails?.input);
  return isChecked && !("refusal" in verdict)
    ? validateDelivery(run, { name: "message", payload: comment, vote }, at)
    : verdict;
}

export function validateVote(
  machine: Definition | undefined,
  run: Snapshot,
  decision: InputBody<"decide">,
  at: number,
): InputVerdict {
  const { approval: given, args, ...vote } = decision;
  const isRejection = vote.verdict === "reject";
  const shown = summarize(run).approvals.find(
    (open) => open.id === given || (isRejection && open.replaces?.includes(given)),
  );
  const id = shown?.id ?? given;
  const approval = own(run.approvals, id);
  // A state's timeout withdraws what was asked before it, here or in a child, even if no worker was up to do so.
  const { deadline: timeout = Infinity } = run.visit;
  if (shown && Date.parse(shown.requestedAt) < timeout && timeout <= at)
    return refuse("expired", `The approval ${id} expired with its state, at ${iso(timeout)}.`);
  if (!approval) {
    const child = childWith(run, (view) => view.approvals.some((open) => open.id === id));
    return child === undefined ? notOpen(run, "approval", id) : { forward: child };
  }

  const { deadline = Infinity, reader, votes, tool } = approval;
  if (run.visit.kind === "human")
    return refuse(
      "invalid",
      `${id} asks staff to talk with the user. Answer with \`reply\`, and end it with \`release\`.`,
    );
  if (at >= deadline) return refuse("expired", `The approval ${id} expired at ${iso(deadline)}.`);
  if (reader !== undefined && vote.by.id !== "user") {
    return refuse(
      "unentitled",
      'Only the user answers this question: by a message, or by a decision whose `by.id` is "user".',
    );
  }
  const refusal = mayNotDecide(approval, id, vote, at);
  if (refusal) return refusal;
  // One who approved before a message came may still reject on reading it.
  const hasVoted = votes.some(({ by }) => by.id === vote.by.id) && !(isRejection && approval.replaces);
  const repeated = hasVoted
    ? refuse("repeated", `${quote(vote.by.id)} has already voted on ${id}, and that vote stands.`)
    : undefined;
  if (args === undefined) return repeated ?? { approval: id, vote };

  if (tool === undefined)
    return refuse("invalid", "decide.args: this approval is not of a tool call, so it has no arguments to edit.");
  const contract = toolOf(machine, tool);
  if (!contract)
    return refuse("invalid", `decide.args: the worker has no tool ${tool} to check the arguments against.`);
  const parsed = parseSafely(contract.input, args, "args");
  if (parsed.problem !== undefined) return refuse("invalid", parsed.problem);
  return equal(parsed.value, approval.subject)
    ? (repeated ?? { approval: id, vote })
    : { approval: id, vote, args: parsed.value };
}

function validateResolution(
  machine: Definition | undefined,
  run: Snapshot,
  resolution: InputBody<"resolve">,
): InputVerdict {
  const { call: id, result, error, retry } = resolution;
  if (id === undefined) {
    if (run.ended) return refuse("ended", "The run has ended.");
    const blocks = [...ownBlocks(run), ...Object.values(run.children).flatMap(({ view }) => view.blocks)];
    const calls = blocks.flatMap(({ blocked }) => (blocked.kind === "call" ? [blocked.call] : []));
    if (calls.length === 0 || calls.length < blocks.length) return { retry: true };
    return refuse(
      "invalid",
      `The run is blocked on a call, which could take effect twice. Resolve it by its id: ${listOf(calls)}.`,
    );
  }

  const blocked = Object.entries(run.visit.calls).find(
    ([callId, call]) => call.block && blockIdsOf(callId, call).includes(id),
  );
  if (!blocked) {
    const child = childWith(run, (view) =>
      view.blocks.some(({ blocked }) => blocked.kind === "call" && blocked.call.split(".")[0] === id.split(".")[0]),
    );
    return child === undefined ? notOpen(run, "blocked call", id) : { forward: child };
  }
  const [callId, call] = blocked;
  if (retry && isPaused(run)) return refuse("denied", "The run is paused, so no call may begin. Resume it first.");
  if (retry && id !== blockIdOf(callId, call))
    return refuse(
      "decided",
      `The user has written since ${id} was shown. Read the message, and answer ${blockIdOf(callId, call)}.`,
    );
  if (retry) return { call: callId, outcome: { retry } };
  if (error !== undefined) return { call: callId, outcome: { error } };
  if (!isInDoubt(call))
    return refuse("invalid", `${call.tool} has not run, so it has no result. Answer with \`retry\` or \`error\`.`);
  const contract = toolOf(machine, call.tool);
  if (!contract)
    return refuse("invalid", `resolve.result: the worker has no tool ${call.tool} to check the result against.`);
  const parsed = parseSafely(contract.output, result, "result");
  return parsed.problem === undefined
    ? { call: callId, outcome: { result: parsed.value } }
    : refuse("invalid", parsed.problem);
}
