import { parseArgs } from "node:util";
import { constrained, local, openai, type Model } from "stateline/worker";

/** A real model when OPENAI_API_KEY or OPENAI_BASE_URL is set, else the example's scripted one. */
export function realModelOr(scripted: Model): Model {
  const { OPENAI_API_KEY, OPENAI_BASE_URL, OPENAI_MODEL } = process.env;
  return OPENAI_API_KEY || OPENAI_BASE_URL ? openai({ model: OPENAI_MODEL || "gpt-5-mini" }) : scripted;
}

/** The model that a command's flags choose: `--local [MODEL]`, or `--constrained` for a server's. */
export function modelFrom(args: string[], scripted: Model): Model {
  const options = { local: { type: "boolean" }, constrained: { type: "boolean" } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: args.includes("--local") });
  if (values.local) return local({ model: positionals[0] });
  const model = realModelOr(scripted);
  if (!values.constrained) return model;
  if (model === scripted) throw new Error("--constrained needs a server. Set OPENAI_BASE_URL.");
  return constrained(model);
}

export function describeModel({ name }: Model): string {
  return `Model: ${name === "scripted" ? "SCRIPTED. Set OPENAI_API_KEY or OPENAI_BASE_URL for a real one." : name}`;
}
