// One seeded walk through a machine.
import type { ToolSpec } from "../../interfaces/model.js";
import type { Definition } from "../../machine/definition/definition.js";
import { toJsonSchema } from "../../machine/definition/schema.js";
import type { Agent, Outcome } from "../../machine/definition/types/contract.js";
import { modelsOf } from "../../machine/definition/uses.js";
import { statusOf } from "../../machine/view/status.js";
import { iso } from "../../util/duration.js";
import { digest } from "../../util/json.js";
import { partsOf } from "../../worker/implement.js";
import { VirtualClock } from "../world/clock.js";
import { machinesOf } from "../world/lookup.js";
import { World } from "../world/world.js";
import type { Coverage } from "./coverage.js";
import { faultOf, firstBroken, type Fault } from "./faults.js";
import { show, type Harness } from "./harness.js";
import { Judge } from "./judge/judge.js";
import { witness } from "./judge/witness.js";
import { hostileModel } from "./model.js";
import { START, type ExploreOptions } from "./options.js";
import { lineOf } from "./path.js";
import { People, type Move } from "./people.js";
import { Random } from "./random.js";
import { generatedTools, hostileTools, type ExploredCall } from "./tools.js";
import { Values } from "./values.js";

const HOSTILITIES = [0, 0.03, 0.1, 0.1, 0.25, 0.6];
const OVER = new Error("The walk is over.");

export interface Walked {
  moves: number;
  outcome?: Outcome;
  path: string[];
  fault?: Fault;
}

export async function walk(
  agent: Agent,
  options: ExploreOptions,
  seed: number,
  limit: number,
  coverage: Coverage,
): Promise<Walked> {
  const path: string[] = [];
  const random = new Random(seed);
  const values = new Values(random, options.samples ?? {});
  const harness: Harness = {
    random,
    values,
    hostility: random.pick(HOSTILITIES),
    chooseWeight: random.pick([0.02, 0.1, 1]),
    held: new Set(),
    judge: new Judge(machinesOf(agent), options.memo),
    log: (line) => void path.push(line),
  };
  const clock = new VirtualClock((options.now ?? START).getTime());
  const calls = new Map<string, ExploredCall>();
  const machines = [...machinesOf(agent).values()];
  const model = hostileModel(harness, machines.flatMap(specsOf));
  const real = ((await options.tools?.()) ?? []).map(partsOf);
  let isAmended = false;

  const world: World = new World(agent, {
    clock,
    key: digest(seed),
    memo: options.memo,
    models: Object.fromEntries(machines.flatMap(modelsOf).map((key) => [key, model])),
    tools: [...real, ...machines.map((machine) => generatedTools(harness, machine, (error) => world.fail(error)))],
    aroundTool: hostileTools(harness, calls),
    onDecision: (event, decision, { state }) => void witness(harness.judge, event, decision, state),
    onTrace(event, { machine, self }) {
      if (event.type === "intervention" && event.action === "amend") isAmended = true;
      coverage.note(machine, event, isAmended);
      const line = lineOf(event);
      if (line) path.push(`  ${self.parent === undefined ? "" : `${self.id} `}${line}`);
    },
  });

  try {
    const input = options.inputs ? random.pick(options.inputs) : values.valid(agent.contract.input, "the input");
    values.remember(input);
    path.push(`the run starts with ${show(input)}`);
    const root = world.start(agent.contract.name, input);
    const people = new People(harness, world, root, calls, options);

    for (let moves = 0; ; moves++) {
      await world.flush();
      const { ended, ending } = root.state.snapshot;
      const status = statusOf(root.state.snapshot);
      const isIdle = harness.held.size === 0 && clock.next === undefined;
      const fault =
        faultOf(status, harness.judge, isIdle, isAmended) ??
        (await firstBroken(options, status, () => [...root.trace], calls.values()));
      if (fault) return { moves, path, fault };
      if (ended) return { moves, path, outcome: ending?.outcome };

      const choices: Move[] = [
        ...[...harness.held].map((release): Move => [10, release]),
        ...timeMoves(harness, clock, status.settled),
        ...people.moves(),
      ].filter(([weight]) => weight > 0);
      if (moves >= limit || choices.length === 0) return { moves, path };
      // Only a later message answers a question. A timer that falls due is a move of its own.
      if (!clock.skip(clock.now + 1)) await random.weighted(choices)();
    }
  } finally {
    world.fail(OVER);
  }
}

function timeMoves({ random, held, hostility, log }: Harness, clock: VirtualClock, settled: boolean): Move[] {
  const { next } = clock;
  if (next === undefined) return [];
  const jump = (time: number): void => {
    log(`time passes until ${iso(time)}`);
    clock.skip(time);
  };
  return [
    [held.size > 0 ? 3 * hostility : settled ? 1.5 : 10, () => jump(next)],
    [hostility, () => jump(Math.max(clock.now, next - random.pick([2, 3, 1000])))],
  ];
}

function specsOf({ contract: { tools = {} } }: Definition): ToolSpec[] {
  return Object.entries(tools).map(([name, { description, input }]) => ({
    name,
    description,
    parameters: toJsonSchema(input),
  }));
}
