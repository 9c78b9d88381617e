// Do ten times the cases take ten times as long, in the same memory? The model is scripted.
import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Model } from "stateline/worker";
import { trip } from "../../examples/trip/agent.js";
import { scriptedModel } from "../../examples/trip/scripted-model.js";
import { evaluate } from "../../src/cli/eval/evaluate.js";
import { table } from "../report/markdown.js";
import { ownCpuMs } from "../rig/cpu.js";
import { compare, projectOf } from "./play.js";
import { casesIn, type Bench } from "./stages.js";

const SIZES = [200, 2000];
/** How often in a pass the heap is weighed. */
const WEIGHINGS = 4;

export async function scale({ folder }: Bench): Promise<string> {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc") as () => void;
  const recorded = readFileSync(casesIn(folder), "utf8").trim().split("\n");
  const file = join(folder, "many.jsonl");
  const settings = { concurrency: 4, timeout: "1h", brief: true };
  const commands = {
    eval: (model: Model) => evaluate(projectOf(trip, { default: model }), file, settings, new AbortController().signal),
    compare: (model: Model) => compare(trip, { default: model }, file, { all: true, concurrency: 4 }),
  };

  async function measure(run: (model: Model) => Promise<unknown>, size: number): Promise<[number, number]> {
    writeFileSync(file, "");
    for (let index = 1; index <= size; index++) {
      const found = JSON.parse(recorded[index % recorded.length]!) as object;
      appendFileSync(file, `${JSON.stringify({ ...found, id: String(index), goal: undefined })}\n`);
    }
    let [heap, weighing, next] = [0, 0, size / WEIGHINGS];
    const generate: Model["generate"] = (request, context) => {
      if (Number(request.run.id) >= next) {
        const began = ownCpuMs();
        collect();
        [heap, next] = [Math.max(heap, process.memoryUsage().heapUsed), next + size / WEIGHINGS];
        weighing += ownCpuMs() - began;
      }
      return scriptedModel.generate(request, context);
    };
    const began = ownCpuMs();
    await run({ ...scriptedModel, generate });
    return [ownCpuMs() - began - weighing, heap / 1e6];
  }

  const rows = [];
  for (const [name, run] of Object.entries(commands)) {
    // The first pass warms the code up.
    await measure(run, SIZES[0]!);
    const [few, many] = [await measure(run, SIZES[0]!), await measure(run, SIZES[1]!)];
    const seconds = [few, many].map(([ms]) => (ms / 1000).toFixed(1)).join(" → ");
    rows.push([name, seconds, (many[0] / few[0]).toFixed(1), `${few[1].toFixed(1)} → ${many[1].toFixed(1)}`]);
  }
  rmSync(file);
  return table([[`${SIZES.join(" → ")} cases`, "CPU, s", "ratio", "live heap, MB"], ...rows]);
}
