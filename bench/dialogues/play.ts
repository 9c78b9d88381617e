// Plays one recorded dialogue to one arm's agent, in memory.
import type { Agent } from "stateline";
import { simulate } from "stateline/testing";
import { implement, type Model } from "stateline/worker";
import { describeEvent } from "../../src/cli/describe.js";
import { Buttons } from "./buttons.js";
import { TODAY, type Dialogue, type Service, type Turn } from "./corpus.js";
import { Judge, type Args, type Fault } from "./judge.js";
import { loopAgent } from "./loop.js";
import { machineAgent } from "./machine.js";
import type { Result } from "./tools.js";

export const ARMS = {
  loop: (service) => loopAgent(service),
  loopWithConfirmation: loopAgent,
  machine: machineAgent,
} satisfies Record<string, (service: Service, question: () => string) => Agent>;
export type Arm = keyof typeof ARMS;

/** Where a dialogue stands. */
export interface Position {
  dialogue: Dialogue;
  /** The index of the user's latest message. */
  index: number;
  readonly turn: Turn;
}

export interface Played {
  outcome: "solved" | Fault["outcome"];
  detail?: string;
  /** The user's messages that were sent. */
  turns: number;
  /** The confirmations that were asked for too early. */
  declined: number;
  transcript: string[];
}

export async function play(dialogue: Dialogue, arm: Arm, modelAt: (position: Position) => Model): Promise<Played> {
  const { service, turns } = dialogue;
  const position: Position = {
    dialogue,
    index: 0,
    get turn() {
      return turns[this.index]!;
    },
  };
  const [judge, buttons] = [new Judge(dialogue), new Buttons(position)];
  let fault: Fault | undefined;

  function write(intent: string, args: Args): Result {
    const verdict = fault ?? judge.write(position.index, intent, args);
    if ("outcome" in verdict) {
      fault = verdict;
      return { ok: false, rows: [] };
    }
    const { call, agentActs } = verdict;
    if (!agentActs.includes("NOTIFY_FAILURE")) return { ok: true, rows: call.results };
    return { ok: false, rows: [], offer: agentActs.includes("OFFER") ? call.results[0] : undefined };
  }

  const agent: Agent = ARMS[arm](service, () => position.turn.agent);
  const handlers = service.intents.map(({ name, is_transactional }) => [
    name,
    (args: Args) => (is_transactional ? write(name, args) : read(position, name)),
  ]);
  const model = modelAt(position);
  const run = simulate(agent, {
    input: null,
    // After a wrong write nothing can change the outcome, so the model is asked no more.
    models: { default: { ...model, generate: async (...call) => (fault ? { text: "." } : model.generate(...call)) } },
    tools: [implement(agent, Object.fromEntries(handlers))],
    now: new Date(`${TODAY}T08:00:00Z`),
  });

  await run.settled();
  let sent = 0;
  while (sent < turns.length && !fault) {
    position.index = sent++;
    await run.say(position.turn.user, { timeZone: "UTC", locale: "en-US" });
    const { blocked, phase, error } = await buttons.press(run);
    // A missing key or a server that is down says nothing of the arm.
    if (blocked) throw new Error(blocked.message);
    // An error that `onError` has handled stays in the status too.
    if (phase === "failed") fault ??= { outcome: "failed", detail: error!.message };
  }
  const transcript = (await run.trace()).flatMap((event) => describeEvent(event) ?? []);
  return { ...(fault ?? judge.missed() ?? { outcome: "solved" }), turns: sent, declined: buttons.declined, transcript };
}

/** There is no database: whatever its arguments, a read gets the results of the recording's latest, or else its first. */
function read({ dialogue, index }: Position, intent: string): Result {
  const isRead = ({ call }: Turn): boolean => call?.intent === intent;
  const turn = dialogue.turns.slice(0, index + 1).findLast(isRead) ?? dialogue.turns.find(isRead);
  return { ok: true, rows: turn?.call?.results ?? [] };
}
