// The demo's model, as its flags choose it: `--local [MODEL]`, or `--constrained` for a server's.
import { parseArgs } from "node:util";
import { constrained, local, type Model } from "stateline/worker";
import { realModelOr } from "../shared/model.js";
import { scriptedModel } from "./scripted-model.js";

export function demoModel(args: string[]): Model {
  const options = { local: { type: "boolean" }, constrained: { type: "boolean" } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: args.includes("--local") });
  if (values.local) return local({ model: positionals[0] });
  const model = realModelOr(scriptedModel);
  if (!values.constrained) return model;
  if (model === scriptedModel) throw new Error("--constrained needs a server. Set OPENAI_BASE_URL.");
  return constrained(model);
}
