// What new code does to the runs that were open when it was saved.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client.js";
import { checkOne } from "../../client/check.js";
import { linkOf } from "../../client/past.js";
import type { RunCheck } from "../../client/types.js";
import type { Agent } from "../../index.js";
import { definitionOf } from "../../machine/definition/definition.js";
import { equal } from "../../util/json.js";
import { take } from "../connection.js";

/** A reload tries the new code on this many open runs at most. */
const CHECKED_RUNS = 200;
const LOOK_AGAIN_MS = 2000;

/**
 * Yields again whenever a run's problems change, as by an amendment or a cancel, until none has any. It also wakes the runs
 * that are blocked on a bug, which the edit may have mended.
 */
export async function* carryRuns(client: Client, agents: Agent[]): AsyncIterable<RunCheck[]> {
  let { items: runs } = await take(client.check(agents), CHECKED_RUNS);
  for (const { id } of (await take(client.list({ waiting: "blocked" }), CHECKED_RUNS)).items)
    if (runs.some(({ run }) => run === id))
      await client
        .get(id)
        .retry()
        .catch(() => undefined);
  yield runs;

  const machines = new Map(agents.map((agent) => [agent.contract.name, definitionOf(agent)]));
  while (runs.some(({ problems }) => problems.length > 0)) {
    await sleep(LOOK_AGAIN_MS);
    const now: RunCheck[] = [];
    for (const known of runs) {
      const check = (): Promise<RunCheck[]> =>
        checkOne(linkOf(client), { ...known, id: known.run }, machines.get(known.agent)).catch(() => [known]);
      now.push(...(known.problems.length > 0 ? await check() : [known]));
    }
    if (!equal(now, runs)) yield (runs = now);
  }
}
