// Seeded walks through a machine, with a hostile model, hostile people and failing tools.
import { z } from "zod";
import { definitionOf } from "../../machine/definition/definition.js";
import { parse, parseOrThrow } from "../../machine/definition/schema.js";
import type { Agent, Contract } from "../../machine/definition/types/contract.js";
import { argumentError, codedError } from "../../util/errors.js";
import { machinesOf } from "../world/lookup.js";
import { Coverage } from "./coverage.js";
import type { Exploration, ExploreOptions } from "./options.js";
import { Random } from "./random.js";
import { checkSamples } from "./samples.js";
import { walk, type Walked } from "./walk.js";

const Options = z.strictObject({
  seed: z.int().default(1),
  walks: z.int().positive().default(200),
  moves: z.int().positive().default(100),
  replay: z.int().optional(),
  messages: z.array(z.string()).min(1).optional(),
  samples: z.record(z.string(), z.array(z.unknown()).min(1)).optional(),
  inputs: z.array(z.unknown()).min(1).optional(),
  memo: z.record(z.string(), z.string()).optional(),
});

/** Rejects, with the shortest failing path that it found, if an invariant breaks or a machine function has a bug. */
export async function explore<C extends Contract, N extends string>(
  agent: Agent<C, N>,
  options: NoInfer<ExploreOptions<C, N>> = {},
): Promise<Exploration<N>> {
  const machines = [...machinesOf(agent).values()];
  const coverage = new Coverage(definitionOf(agent), machines);
  const { invariants: _invariants, tools, now: _now, ...plain } = options;
  const { seed, walks, moves, replay, inputs = [], samples } = parseOrThrow(Options, plain, "options");
  if (samples) checkSamples(samples, definitionOf(agent), machines);
  if (tools !== undefined && typeof tools !== "function")
    throw argumentError("`tools` is a function, so that each walk has fresh ones: tools: () => [implement(…)].");
  for (const [index, input] of inputs.entries()) {
    const { problem } = parse(agent.contract.input, input, `options.inputs[${index}]`);
    if (problem !== undefined) throw codedError("invalid-argument", problem);
  }

  const random = new Random(seed);
  const seeds = replay === undefined ? Array.from({ length: walks }, () => random.int(0, 2 ** 31 - 1)) : [replay];
  const report = { walks: seeds.length, moves: 0, outcomes: { completed: 0, failed: 0, cancelled: 0, open: 0 } };
  let shortest: (Walked & { seed: number }) | undefined;
  for (const seed of seeds) {
    // After a failure, the other walks look only for a shorter one.
    const walked = await walk(agent, options as ExploreOptions, seed, shortest ? shortest.moves - 1 : moves, coverage);
    if (walked.fault && walked.moves < (shortest?.moves ?? Infinity)) shortest = { ...walked, seed };
    report.moves += walked.moves;
    report.outcomes[walked.outcome ?? "open"]++;
  }

  if (shortest?.fault) {
    const { fault, path, seed } = shortest;
    const again = `To take this walk again, add the option \`replay: ${seed}\`.`;
    throw codedError("explore-failed", [fault.message, "", ...path.map((line) => `  ${line}`), "", again].join("\n"), {
      cause: fault.cause,
    });
  }
  return { ...report, unreachedStates: [...coverage.states] as N[], unreachedEdges: [...coverage.edges] };
}
