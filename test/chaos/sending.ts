// Reaches a run through outages, as the people of a chaos run do.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client as TemporalClient } from "@temporalio/client";
import { RefusedError, UnavailableError, type Client, type Run } from "stateline/client";
import type { Dice } from "./dice.js";
import type { Ledger } from "./ledger.js";

export interface World {
  client: Client;
  temporal: TemporalClient;
  ledger: Ledger;
  dice: Dice;
  count(what: string): void;
  /** Aborts when the run's time is up. */
  signal: AbortSignal;
}

export const POLL_MS = 1000;
export const STAFF = { id: "staff" };

/** Sends an input until the run has taken it, or has no more use for it. */
export async function deliver(run: Run, world: World, send: () => Promise<unknown>) {
  await release(run, world);
  await insist(world, () => send().catch(unlessAnswered));
}

export async function firstApproval(run: Run, world: World) {
  for (;;) {
    const [approval] = (await insist(world, () => run.status())).approvals;
    if (approval) return approval;
    await sleep(POLL_MS);
  }
}

/** Lets any worker take the run's next task, not only the one that has it cached. So runs keep moving between versions. */
export async function release(run: Run, { temporal }: World) {
  const request = { namespace: temporal.options.namespace, execution: { workflowId: run.id } };
  const reset = () => temporal.workflowService.resetStickyTaskQueue(request);
  // The run may have ended, or the server may be down.
  await temporal.withDeadline(Date.now() + POLL_MS, reset).catch(() => undefined);
}

/** A chat ends on its last message, so a second sending may find it over. The judge still wants that message handled. */
export function unlessEnded(error: unknown) {
  if (!(error instanceof RefusedError && error.code === "ended")) throw error;
}

/** An answer whose sending timed out may have been accepted all the same. */
export function unlessAnswered(error: unknown) {
  if (!(error instanceof RefusedError && error.code === "decided")) unlessEnded(error);
}

/** `UnavailableError` is the only error that an outage may cause. */
export async function insist<T>({ signal }: World, work: () => Promise<T>): Promise<T> {
  for (;;) {
    signal.throwIfAborted();
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      await sleep(POLL_MS);
    }
  }
}
