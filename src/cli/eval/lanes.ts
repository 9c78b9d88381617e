// Works through cases a few at a time, with a bar that shows how far it is.
import { setMaxListeners } from "node:events";
import { Presets, SingleBar } from "cli-progress";
import type { Cases, FiledCase } from "../../testing/cases/file.js";
import { messageOf } from "../output.js";

/** How often progress is written where there is no terminal, as in CI. */
const LOG_MS = 30_000;

/**
 * After an interrupt or an error it says why it stopped, since the cases that had finished may have cost money. If none
 * had, it throws the error. `work` must count nothing once its signal has aborted.
 */
export async function eachCase(
  cases: Cases,
  concurrency: number,
  interrupted: AbortSignal,
  work: (found: FiledCase, signal: AbortSignal) => Promise<void>,
): Promise<{ cases: number; stopped?: string }> {
  const halt = new AbortController();
  const signal = AbortSignal.any([interrupted, halt.signal]);
  setMaxListeners(0, signal);
  const format = "{bar} {value}/{total} cases, {eta_formatted} left";
  const bar = new SingleBar({ format, clearOnComplete: true, linewrap: true }, Presets.shades_classic);
  const queue = cases[Symbol.iterator]();
  let done = 0;
  const lane = async (): Promise<void> => {
    for (let next; !signal.aborted && !(next = queue.next()).done;) {
      await work(next.value, signal);
      if (!signal.aborted) bar.update(++done);
    }
  };
  const log = setInterval(() => process.stderr.isTTY || process.stderr.write(`${done}/${cases.count} cases\n`), LOG_MS);
  bar.start(cases.count, 0);
  const lanes = Math.min(concurrency, cases.count);
  await Promise.all(
    Array.from({ length: lanes }, () => lane().catch((error: unknown) => signal.aborted || halt.abort(error))),
  );
  bar.stop();
  clearInterval(log);
  queue.return?.();

  if (halt.signal.aborted && done === 0) throw halt.signal.reason;
  const why = halt.signal.aborted ? messageOf(halt.signal.reason) : "It was interrupted.";
  return { cases: done, ...(signal.aborted && { stopped: `Only ${done} of ${cases.count} cases ran. ${why}` }) };
}
