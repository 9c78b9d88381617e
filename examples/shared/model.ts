import { openai, type Model } from "stateline/worker";

/** A real model when OPENAI_API_KEY or OPENAI_BASE_URL is set, else the example's scripted one. */
export function realModelOr(scripted: Model): Model {
  const { OPENAI_API_KEY, OPENAI_BASE_URL, OPENAI_MODEL } = process.env;
  return OPENAI_API_KEY || OPENAI_BASE_URL ? openai({ model: OPENAI_MODEL || "gpt-5-mini" }) : scripted;
}

export function describeModel({ name }: Model): string {
  return `Model: ${name === "scripted" ? "SCRIPTED. Set OPENAI_API_KEY or OPENAI_BASE_URL for a real one." : name}`;
}
