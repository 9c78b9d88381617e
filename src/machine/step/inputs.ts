// Acts on a message, an event, a decision or a resolution.
import type { Happening } from "../events.js";
import { equal } from "../json.js";
import { blockIdOf } from "../status.js";
import { messageOf, quote } from "../text.js";
import type { Vote } from "../types/scope.js";
import type { Refusal } from "../types/status.js";
import type { InputName } from "../wire.js";
import { castVote, close, open, remember } from "./approvals.js";
import { conclude, launch, objectionTo, policyOf } from "./calls.js";
import { deliver } from "./inbox.js";
import { noteProgress } from "./limits.js";
import { answer } from "./receipts.js";
import { screen, type Ruling } from "./screen.js";
import type { Turn } from "./turn.js";

type Input = Extract<Happening, { type: "input" }>;

export function receiveInput(turn: Turn, input: Input, at: number): void {
  const ruling = screen(turn.definition, turn.run, input.name, input.body, at);
  if ("refusal" in ruling) return answer(turn, input, ruling.refusal);
  if ("forward" in ruling) return forward(turn, ruling.forward, input, at);
  if ("repeat" in ruling) {
    turn.note({
      type: "ignored",
      reason: `The ${input.name} repeats the id ${quote(ruling.repeat)}, so it was dropped.`,
    });
    return answer(turn, input);
  }
  const refusal = accept(turn, ruling, at);
  if (!refusal) noteProgress(turn.run);
  answer(turn, input, refusal);
}

function accept(turn: Turn, ruling: Ruling, at: number): Refusal | undefined {
  if ("vote" in ruling) return vote(turn, ruling.approval, ruling.vote, ruling.args);
  if ("deliver" in ruling) deliver(turn, ruling.deliver, at);
  else if ("call" in ruling) resolve(turn, ruling);
  else retry(turn, at);
  return undefined;
}

function forward(turn: Turn, id: string, { name, body, via, ticket = turn.mint("t") }: Input, sentAt: number): void {
  const child = turn.run.children[id]!;
  child.forwarded[ticket] = via;
  child.view = { ...child.view, settled: false };
  turn.commands.push({ type: "tell", run: id, word: { name: name as InputName, body, sentAt, ticket } });
}

function vote(turn: Turn, id: string, vote: Vote, args: unknown): Refusal | undefined {
  const approval = turn.run.approvals[id]!;
  if (args === undefined || equal(args, approval.subject)) {
    const voted = approval.votes.some(({ by }) => by.id === vote.by.id);
    if (voted) return { code: "repeated", message: `${quote(vote.by.id)} has already voted on ${id}.` };
    castVote(turn, id, vote);
    return undefined;
  }

  const tool = approval.tool!;
  let reason: string;
  try {
    const objection = objectionTo(turn, tool, args);
    if (objection !== undefined) return { code: "denied", message: objection };
    reason = turn.text(`policies.${tool}.approval.reason`, policyOf(turn, tool).approval?.reason ?? approval.reason, {
      args,
    });
  } catch (error) {
    return { code: "denied", message: `The edited arguments could not be checked: ${messageOf(error)}` };
  }
  close(turn, id, "replaced");
  Object.assign(turn.visit.calls[approval.call!]!, { args, edited: true });
  castVote(
    turn,
    open(turn, { ...approval, subject: args, reason, votes: [], requestedAt: turn.now, userAnswer: undefined }),
    vote,
  );
  return undefined;
}

function resolve(turn: Turn, { call: id, outcome }: Extract<Ruling, { call: string }>): void {
  const call = turn.visit.calls[id]!;
  remember(turn, [{ id: blockIdOf(id, call), outcome: "resolved" }]);
  if ("retry" in outcome) {
    call.retries = (call.retries ?? 0) + 1;
    launch(turn, id, call);
  } else {
    conclude(turn, id, "error" in outcome ? { error: { kind: "tool", message: outcome.error } } : outcome);
  }
}

/** A bug needs nothing here: every step tries again. */
function retry(turn: Turn, at: number): void {
  delete turn.run.modelBlock;
  for (const [id, { view }] of Object.entries(turn.run.children)) {
    if (view.blocks.every(({ blocked }) => blocked.kind === "call")) continue;
    forward(turn, id, { type: "input", name: "resolve", body: { retry: true }, via: "signal" }, at);
  }
}
