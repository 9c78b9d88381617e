// One seeded walk through a machine.
import type { ToolSpec } from "../../interfaces/model.js";
import type { Definition } from "../../machine/definition/definition.js";
import { toJsonSchema } from "../../machine/definition/schema.js";
import type { Agent, Outcome } from "../../machine/definition/types/contract.js";
import type { TraceEvent } from "../../machine/definition/types/status.js";
import { modelsOf } from "../../machine/definition/uses.js";
import { statusOf } from "../../machine/view/status.js";
import { iso } from "../../util/duration.js";
import { deepFreeze, digest } from "../../util/json.js";
import { messageOf, quote } from "../../util/text.js";
import { partsOf } from "../../worker/implement.js";
import { VirtualClock } from "../world/clock.js";
import { machinesOf } from "../world/lookup.js";
import { World, type SimulatedRun } from "../world/world.js";
import { routeOf, type Coverage } from "./coverage.js";
import { show, type Harness } from "./harness.js";
import { hostileModel } from "./model.js";
import type { ExploreOptions } from "./options.js";
import { People, type Move } from "./people.js";
import { Random } from "./random.js";
import { generatedTools, hostileTools, type ExploredCall } from "./tools.js";
import { Values } from "./values.js";

const START = new Date("2030-01-01T00:00:00Z");
const HOSTILITIES = [0, 0.03, 0.1, 0.1, 0.25, 0.6];
const OVER = new Error("The walk is over.");

export interface Walked {
  moves: number;
  outcome?: Outcome;
  path: string[];
  fault?: { message: string; cause?: unknown };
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
    log: (line) => void path.push(line),
  };
  const clock = new VirtualClock((options.now ?? START).getTime());
  const calls = new Map<string, ExploredCall>();
  const machines = [...machinesOf(agent).values()];
  const model = hostileModel(harness, machines.flatMap(specsOf));
  const real = ((await options.tools?.()) ?? []).map(partsOf);
  let bug: string | undefined;

  const world: World = new World(agent, {
    clock,
    key: digest(seed),
    memo: options.memo,
    models: Object.fromEntries(machines.flatMap(modelsOf).map((key) => [key, model])),
    tools: [...real, ...machines.map((machine) => generatedTools(harness, machine, (error) => world.fail(error)))],
    aroundTool: hostileTools(harness, calls),
    onTrace(event, { machine, self }) {
      coverage.note(machine, event);
      if (event.type === "blocked" && event.blocked.kind === "bug") bug ??= event.blocked.message;
      const line = describe(event);
      if (line) path.push(`  ${self.parent === undefined ? "" : `${self.id} `}${line}`);
    },
  });

  try {
    const input = options.inputs ? random.pick(options.inputs) : values.valid(agent.contract.input, "the input");
    values.remember(input);
    path.push(`the run starts with ${show(input)}`);
    const root = world.start(agent.contract.name, input);
    const people = new People(harness, world, root, calls, options.messages);

    for (let moves = 0; ; moves++) {
      await world.flush();
      const { ended, ending } = root.state.snapshot;
      const { settled } = statusOf(root.state.snapshot);
      const isStuck = !settled && harness.held.size === 0 && clock.next === undefined;
      const fault =
        (bug === undefined ? undefined : { message: `The machine has a bug. ${bug}` }) ??
        (isStuck
          ? { message: "The run is stuck, with no call or timer to wait for. This is a fault in Stateline." }
          : undefined) ??
        (await firstBroken(options, root, calls));
      if (fault) return { moves, path, fault };
      if (ended) return { moves, path, outcome: ending?.outcome };

      const choices: Move[] = [
        ...[...harness.held].map((release): Move => [10, release]),
        ...timeMoves(harness, clock, settled),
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

async function firstBroken(
  { invariants = {} }: ExploreOptions,
  root: SimulatedRun,
  calls: Map<string, ExploredCall>,
): Promise<Walked["fault"]> {
  const run = {
    ...deepFreeze(statusOf(root.state.snapshot)),
    trace: [...root.trace],
    calls: [...calls.values()].map((call) => ({ ...call })),
  };
  for (const [name, holds] of Object.entries(invariants)) {
    const message = `The invariant ${quote(name)} does not hold`;
    try {
      if ((await holds(run)) === false) return { message: `${message}.` };
    } catch (cause) {
      return { message: `${message}: ${messageOf(cause)}`, cause };
    }
  }
  return undefined;
}

function specsOf({ contract: { tools = {} } }: Definition): ToolSpec[] {
  return Object.entries(tools).map(([name, { description, input }]) => ({
    name,
    description,
    parameters: toJsonSchema(input),
  }));
}

function describe(event: TraceEvent): string | undefined {
  switch (event.type) {
    case "entered":
      return `→ ${event.state} (${routeOf(event.via, event.branch)})`;
    case "corrected":
      return `corrects ${event.field} to ${show(event.value)}`;
    case "call":
      return `calls ${event.tool}(${show(event.args)})`;
    case "approval":
      return event.approval.human ? "asks for staff" : `asks for approval ${event.approval.id}`;
    case "error":
      return `fails (${event.error.kind}): ${show(event.error.message)}`;
    case "blocked":
      return `is blocked (${event.blocked.kind})`;
    case "ended":
      return `ends as ${event.outcome}`;
    default:
      return undefined;
  }
}
