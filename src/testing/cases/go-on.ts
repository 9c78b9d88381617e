// The second part of playing a case, and the whole of one that has no recording. Models answer, and whenever the run
// waits it gets the next thing from outside: what is left of the timeline, then the turns, then the simulated user's words.
import { RefusedError } from "../../client/errors.js";
import { checkedInput } from "../../client/inputs.js";
import type { Models } from "../../interfaces/model.js";
import type { Status } from "../../machine/definition/types/status.js";
import type { ToolCommand } from "../../machine/format/events.js";
import { addUsage, NO_USAGE } from "../../machine/format/usage.js";
import type { InputName } from "../../machine/format/wire.js";
import { statusOf } from "../../machine/view/status.js";
import { storeFiles } from "../../runtime/files.js";
import { MAX_TIMER_MS } from "../../util/abort.js";
import { millis } from "../../util/duration.js";
import { own } from "../../util/json.js";
import { PATIENCE_MS } from "./ask.js";
import type { Turn } from "./case.js";
import { callText } from "./follow.js";
import { bodyFor } from "./inputs.js";
import type { HeldCall } from "./recording.js";
import type { Stage } from "./stage.js";
import { nextMessage, transcriptOf } from "./user.js";

/** Bounds a machine that asks for one approval after another. */
const MAX_VOTES = 1000;
const DEFAULT_MESSAGES = 20;

export interface SimulatedUser {
  /** If left out, the one of the run's models that is named "user", or else "default". */
  model?: Models[string];
  maxMessages?: number;
}

export async function goOn(stage: Stage, user: SimulatedUser = {}): Promise<void> {
  const { played, root, asker } = stage;
  const { id, goal, approvals: verdict } = played;
  const { model = asker.models.user ?? asker.models.default!, maxMessages = DEFAULT_MESSAGES } = user;
  const turns = [...(played.turns ?? [])];
  let [votes, messages] = [0, 0];
  for (;;) {
    const status = await settle(stage);
    if (root.state.snapshot.ended) return;
    if (await playRecorded(stage)) continue;
    if (status.phase === "blocked") return;

    // A wait that is next in line comes before the vote, so that a case can reach an approval's deadline.
    const isWaitNext = typeof turns[0] === "object" && "wait" in turns[0];
    const approval = status.approvals.find(({ askUser }) => !askUser || (turns.length === 0 && !goal));
    if (approval && verdict && !isWaitNext && votes++ < MAX_VOTES) {
      const by = { id: approval.askUser ? "user" : `eval-${approval.votes.length + 1}`, roles: approval.roles };
      await send(stage, "decide", { approval: approval.id, verdict, by });
    } else if (turns.length > 0) await takeTurn(stage, turns.shift()!);
    else {
      const awaitsUser = status.phase === "waiting_input" || status.approvals.some(({ askUser }) => askUser);
      // The recorded user had no more to say to the same conversation.
      const isOver = played.timeline && !stage.left;
      if (!goal || !awaitsUser || isOver || messages++ >= maxMessages) return;
      const said = await nextMessage({ id, goal }, transcriptOf(root.trace), { ...asker, models: { user: model } });
      stage.userUsage = addUsage(stage.userUsage ?? NO_USAGE, said.usage);
      if (said.text === undefined) return;
      await takeTurn(stage, said.text);
    }
  }
}

async function takeTurn(stage: Stage, turn: Turn): Promise<void> {
  const { timeZone, locale } = stage.played;
  if (typeof turn === "string") return send(stage, "message", { text: turn, timeZone, locale });
  if ("wait" in turn) return waitUntil(stage, stage.clock.now + millis(turn.wait));
  return send(stage, "event", { name: turn.event, payload: turn.payload });
}

/** An input comes a millisecond after whatever went before, since only a later message answers a question. */
async function send(stage: Stage, name: InputName, given: unknown): Promise<void> {
  const { world, root, clock } = stage;
  await waitUntil(stage, clock.now + 1);
  const body = await storeFiles(checkedInput(name, given, world.store !== undefined), world.store, root.self.id);
  const refusal = world.update(root, name, body);
  if (refusal) throw new RefusedError(refusal.code, refusal.message);
}

/** Plays the first of the timeline's inputs that the run can take now, and says whether there was one. */
async function playRecorded(stage: Stage): Promise<boolean> {
  const { recording, clock, world, played } = stage;
  for (const entry of recording.entries) {
    if (recording.used.has(entry) || !(entry.type === "input" || entry.type === "cancel" || entry.type === "timer"))
      continue;
    const run = stage.runNamed(entry.run);
    // The recorded messages answered other words, so a simulated user does better.
    const isUnfit =
      entry.type === "input" && ((entry.name === "message" && played.goal) || (run && !bodyFor(entry, run)));
    if (!run || isUnfit) continue;
    recording.used.add(entry);
    await waitUntil(stage, Math.max(clock.now + 1, recording.timeOf(entry)));
    if (entry.type === "cancel") world.post(run, { type: "cancel", by: entry.by });
    // The run is on another way, so it may well refuse this.
    else if (entry.type === "input") world.update(run, entry.name, bodyFor(entry, run)?.body ?? entry.body);
    return true;
  }
  return false;
}

async function waitUntil(stage: Stage, time: number): Promise<void> {
  while (stage.clock.skip(time)) await settle(stage);
}

/** Answers calls until the run waits for someone. The clock keeps real time while real models and tools are at work. */
async function settle(stage: Stage): Promise<Status> {
  const { world, clock, root, held, begun, calls } = stage;
  for (let giveUpAt: number | undefined; ;) {
    for (const call of held) serve(stage, call);
    await world.flush();
    if (held.size > 0) continue;
    const status = statusOf(root.state.snapshot);
    const retryAt = status.blocked?.kind === "model" ? Date.parse(status.blocked.retryAt ?? "") : NaN;
    const isOutage = !Number.isNaN(retryAt) && retryAt <= (giveUpAt ??= clock.now + PATIENCE_MS);
    if (status.settled && world.jobs.active === 0 && !isOutage) return status;
    // A pause between polls of a real tool is real too.
    const isReal = isOutage || begun.size > 0 || calls.at(-1)?.source === "tool";
    if (isReal || !clock.skip()) await keepRealTime(stage);
  }
}

/** Waits for the next change or the next timer, and moves the clock by as long as that took. */
async function keepRealTime({ world, clock }: Stage): Promise<void> {
  const [began, from, due] = [performance.now(), clock.now, new AbortController()];
  const timer = setTimeout(() => due.abort(), Math.min(MAX_TIMER_MS, Math.max(0, (clock.next ?? Infinity) - from)));
  await world.nextChange(due.signal).catch(() => undefined);
  clearTimeout(timer);
  while (clock.skip(from + Math.ceil(performance.now() - began)));
}

function serve(stage: Stage, call: HeldCall): void {
  const { command } = call;
  if (call.isAborted) stage.answer(call, { aborted: true, ...(command.type === "tool" && { attempts: 0 }) });
  else if (command.type === "tool") serveTool(stage, call, command);
  else stage.begin(call);
}

function serveTool(stage: Stage, call: HeldCall, command: ToolCommand): void {
  const [recorded, result] = [stage.recording.resultFor(command), own(stage.played.results ?? {}, command.tool)];
  if (recorded) return stage.answer(call, recorded);
  if (result !== undefined) return stage.answer(call, { attempts: 1, result, isUnchecked: true }, "results");
  const { tools = [], writes } = stage.options;
  const stopped = (what: string, remedy: string): Error =>
    new Error(
      `It stopped before the ${what} ${callText(command)}, which has no recorded result. Give one in the case's \`results\`, or ${remedy}.`,
    );
  if (command.effect !== "read" && !writes) throw stopped("write", "allow real writes (--writes, or `writes: true`)");
  const hasCode = tools.some(
    ({ agent, served }) => agent === call.run.self.agent && served.some(({ name }) => name === command.tool),
  );
  if (!hasCode) throw stopped("call", "give its code in `tools`");
  stage.begin(call);
}
