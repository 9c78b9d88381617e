// The client's `Run`, for a run in memory.
import { withCarryOut } from "../../client/carry-out.js";
import { RefusedError, RunError } from "../../client/errors.js";
import { cancellerOf, inputMethods, type Via } from "../../client/inputs.js";
import type { FollowOptions, Run } from "../../client/types.js";
import type { Progress, Status } from "../../machine/definition/types/status.js";
import { activeVisit, isRunning } from "../../machine/format/snapshot.js";
import { statusOf, summarize } from "../../machine/view/status.js";
import type { InputName } from "../../machine/format/wire.js";
import { cancelledMessage, failedMessage } from "../../runtime/endings.js";
import { bytesOf, storeFiles } from "../../runtime/files.js";
import { iso } from "../../util/duration.js";
import { codedError, rangeError } from "../../util/errors.js";
import { equal } from "../../util/json.js";
import { quote } from "../../util/text.js";
import type { Clock } from "./clock.js";
import { overWire } from "./wire.js";
import type { SimulatedRun, World } from "./world.js";

export function runOf(world: World, clock: Clock, run: SimulatedRun): Run {
  const isSettled = (): boolean => world.jobs.active === 0 && summarize(run.state.snapshot).settled;

  /** Calls take no time on a virtual clock. The waits between their attempts are skipped. */
  async function progress(signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    if (world.jobs.active > 0 || isSettled() || !clock.skip()) await world.nextChange(signal);
    await world.flush();
  }

  async function status(): Promise<Status> {
    await world.flush();
    return overWire(statusOf(run.state.snapshot));
  }

  async function settled({ signal }: { signal?: AbortSignal } = {}): Promise<Status> {
    signal?.throwIfAborted();
    await world.flush();
    while (!isSettled()) await progress(signal);
    return overWire(statusOf(run.state.snapshot));
  }

  /** An input comes a millisecond after whatever went before, since only a later message answers a question. */
  async function arrive(): Promise<void> {
    await world.flush();
    await new Promise<void>((resolve) => {
      let isDue = false;
      clock.at(clock.now + 1, () => resolve(void (isDue = true)));
      while (!isDue && clock.skip());
    });
  }

  async function deliver(name: InputName, given: unknown, via: Via): Promise<void> {
    await arrive();
    const body = await storeFiles(given, world.store, run.self.id);
    // Temporal refuses a signal only for a run that has ended.
    if (via === "signal" && !run.state.snapshot.ended) {
      world.post(run, { type: "input", name, body: overWire(body), via, sentAt: clock.now });
      await world.flush();
      return;
    }
    const refusal = world.update(run, name, body);
    await world.flush();
    if (refusal) throw new RefusedError(refusal.code, refusal.message);
  }

  function reportsOf(): Progress[] {
    return Object.entries(activeVisit(run.state.snapshot).calls).flatMap(([id, call]) => {
      const told = isRunning(call) && world.live.get(id)?.report.progress;
      return told ? { type: "progress", call: id, tool: call.tool, ...told } : [];
    });
  }

  async function* stream(
    options: FollowOptions & { follow?: boolean; progress?: boolean } = {},
  ): AsyncIterable<unknown> {
    const told = new Map<string, Progress>();
    const { after = 0, follow = true, signal } = options;
    if (!Number.isInteger(after) || after < 0) throw rangeError("`after` must be the `seq` of a trace event, or 0.");
    await world.flush();
    for (let index = after; ;) {
      while (index < run.trace.length) yield overWire(run.trace[index++]!);
      if (!follow || run.state.snapshot.ended) return;
      const news = options.progress && reportsOf().find((it) => !equal(told.get(it.call), it));
      if (news) told.set(news.call, news);
      if (news) yield overWire(news);
      else await progress(signal);
    }
  }

  async function result(): Promise<unknown> {
    let current = await settled();
    // An outage needs no input to end.
    while (current.blocked?.kind === "model" && current.blocked.retryAt && clock.skip()) current = await settled();
    return outputOf(run);
  }

  const inputs = inputMethods(deliver, world.store !== undefined);
  return withCarryOut({
    id: run.self.id,
    ...inputs,
    ask: (text, options) => inputs.say(text, options).then(() => settled(options)),
    loadFile: (file) => bytesOf(file, world.store),
    async cancel(options) {
      const by = cancellerOf(options)?.id;
      await arrive();
      world.post(run, { type: "cancel", by });
      await world.flush();
    },
    status,
    settled,
    events: stream as Run["events"],
    stream: stream as Run["stream"],
    result,
  });
}

/** Throws, saying why, unless the run has completed. */
export function outputOf(run: SimulatedRun): unknown {
  const current = statusOf(run.state.snapshot);
  const { ended, ending, state, wake } = run.state.snapshot;
  if (!ended || !ending) {
    const timer = wake && !current.blocked ? ` Its next timer is at ${iso(wake.at)} (${wake.why}).` : "";
    throw codedError(
      "run-not-ended",
      `The run has not ended. In the state ${quote(state)}, ${waitOf(current)}${timer}`,
    );
  }
  const { outcome, output, failure, reason } = overWire(ending);
  if (outcome === "completed") return output;
  if (outcome === "cancelled") throw new RunError(outcome, cancelledMessage(run.self.id, reason));
  throw new RunError(outcome, failedMessage(ending, state), { failure });
}

function waitOf({ blocked, paused, approvals: [approval], children, openCalls }: Status): string {
  if (paused) return "it is paused.";
  if (blocked) return `it is blocked: ${blocked.message}`;
  if (approval) return `it waits for ${approval.human ? "staff" : "an approval"}: ${approval.reason}`;
  const open = openCalls?.find(({ source }) => source !== "agent");
  if (open) return `it waits for the ${open.source}'s result of ${open.tool}.`;
  return children.length > 0 ? "it waits for its children, and they for an input." : "it waits for an input.";
}
