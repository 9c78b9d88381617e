// Seeded walks through a machine, with a hostile model, hostile people and failing tools; or every order up to a depth.
import { z } from "zod";
import { definitionOf } from "../../machine/definition/definition.js";
import { parse, parseOrThrow } from "../../machine/definition/schema.js";
import type { Agent, Contract } from "../../machine/definition/types/contract.js";
import { argumentError, codedError } from "../../util/errors.js";
import { machinesOf } from "../world/lookup.js";
import { Coverage } from "./coverage.js";
import type { Fault } from "./faults.js";
import type { Exploration, ExploreOptions } from "./options.js";
import { Search } from "./orders/search.js";
import { Random } from "./random.js";
import { checkSamples } from "./samples.js";
import { walk, type Walked } from "./walk.js";

const Options = z.strictObject({
  amend: z.boolean().optional(),
  depth: z.int().positive().optional(),
  surprises: z.int().nonnegative().optional(),
  repeats: z.int().positive().optional(),
  seed: z.int().optional(),
  walks: z.int().positive().optional(),
  moves: z.int().positive().optional(),
  replay: z.int().optional(),
  messages: z.array(z.string()).min(1).optional(),
  samples: z.record(z.string(), z.array(z.unknown()).min(1)).optional(),
  inputs: z.array(z.unknown()).min(1).optional(),
  memo: z.record(z.string(), z.string()).optional(),
});

/** Real tools keep state, which a search could not take back when it tries another order. */
const FOR_WALKS = ["seed", "walks", "moves", "replay", "tools"] as const;
const FOR_ORDERS = ["surprises", "repeats"] as const;

type Totals = Omit<Exploration, "unreachedStates" | "unreachedEdges">;

/**
 * Rejects, with the shortest failing path that it found, if a rule of the write gate or an invariant breaks, or if a
 * machine function has a bug.
 */
export async function explore<C extends Contract, N extends string>(
  agent: Agent<C, N>,
  options: NoInfer<ExploreOptions<C, N>> = {},
): Promise<Exploration<N>> {
  const machines = [...machinesOf(agent).values()];
  const coverage = new Coverage(definitionOf(agent), machines);
  const { invariants: _invariants, tools, now: _now, ...plain } = options;
  const { depth, inputs = [], samples } = parseOrThrow(Options, plain, "options");
  const stray = (depth === undefined ? FOR_ORDERS : FOR_WALKS).find((name) => options[name] !== undefined);
  if (stray)
    throw argumentError(
      `\`${stray}\` ${depth === undefined ? "needs" : "is for seeded walks, so it cannot go with"} \`depth\`.`,
    );
  if (samples) checkSamples(samples, definitionOf(agent), machines);
  if (tools !== undefined && typeof tools !== "function")
    throw argumentError("`tools` is a function, so that each walk has fresh ones: tools: () => [implement(…)].");
  for (const [index, input] of inputs.entries()) {
    const { problem } = parse(agent.contract.input, input, `options.inputs[${index}]`);
    if (problem !== undefined) throw codedError("invalid-argument", problem);
  }

  const general = options as ExploreOptions;
  const report =
    depth === undefined ? await takeWalks(agent, general, coverage) : await takeOrders(agent, general, depth, coverage);
  return { ...report, unreachedStates: [...coverage.states] as N[], unreachedEdges: [...coverage.edges] };
}

async function takeWalks(agent: Agent, options: ExploreOptions, coverage: Coverage): Promise<Totals> {
  const { seed = 1, walks = 200, moves = 100, replay } = options;
  const random = new Random(seed);
  const seeds = replay === undefined ? Array.from({ length: walks }, () => random.int(0, 2 ** 31 - 1)) : [replay];
  const report = {
    walks: seeds.length,
    moves: 0,
    states: 0,
    outcomes: { completed: 0, failed: 0, cancelled: 0, open: 0 },
  };
  let shortest: (Walked & { seed: number }) | undefined;
  for (const seed of seeds) {
    // After a failure, the other walks look only for a shorter one.
    const walked = await walk(agent, options, seed, shortest ? shortest.moves - 1 : moves, coverage);
    if (walked.fault && walked.moves < (shortest?.moves ?? Infinity)) shortest = { ...walked, seed };
    report.moves += walked.moves;
    report.outcomes[walked.outcome ?? "open"]++;
  }
  if (!shortest?.fault) return report;
  throw failure(shortest.fault, shortest.path, `To take this walk again, add the option \`replay: ${shortest.seed}\`.`);
}

async function takeOrders(agent: Agent, options: ExploreOptions, depth: number, coverage: Coverage): Promise<Totals> {
  const { failure: found, ...totals } = await new Search(machinesOf(agent), options, coverage).run(depth);
  if (found) throw failure(found.fault, found.path, "No order with fewer moves fails.");
  return { walks: 0, ...totals };
}

function failure({ message, cause }: Fault, path: string[], last: string): Error {
  return codedError("explore-failed", [message, "", ...path.map((line) => `  ${line}`), "", last].join("\n"), {
    cause,
  });
}
