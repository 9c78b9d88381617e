// The models that play the agent and the traveller.
import { statSync } from "node:fs";
import type { Model } from "stateline/worker";
import { scriptedModel } from "../../examples/trip/scripted-model.js";
import { constrained, constrainedWith } from "../../src/models/constrained/constrained.js";
import { unconstrainedLocal } from "../../src/models/local/local.js";
import { cached } from "../../src/testing/cache.js";
import { travellers } from "./goals.js";

/** One for each kind of question that takes turns. They are short, so that two models fit in memory. */
const ENGINE = { cachedPrompts: 10, contextWindow: 2048 };
/** `constrained()` sends far less than a run gives it, so the run must not compact for the engine's window. */
const RUN_WINDOW = 16_000;

export interface Players {
  agent: Model;
  /** The agent without its words. `compare` does not judge them, and they take most of the time. */
  mute: Model;
  /** The same, with a cache of its own, so that it really answers again. */
  fresh: Model;
  user: Model;
}

export const isScripted = (source: string): boolean => /^scripted[\w-]*$/.test(source);

/** `source` is a GGUF file, or a name such as "scripted-small". */
export function playersOf(source: string, cache: string): Players {
  if (isScripted(source)) {
    const agent = { ...scriptedModel, name: source };
    return { agent, mute: agent, fresh: agent, user: scriptedTraveller };
  }
  const raw = unconstrainedLocal({ model: source, ...ENGINE });
  const kept = (...marks: string[]): Model => ({
    ...cached(raw, cache, JSON.stringify([raw.name, statSync(source).size, ...marks])),
    contextWindow: RUN_WINDOW,
  });
  const muted = (model: Model): Model => constrainedWith(model, () => Promise.resolve("(Words.)"));
  return { agent: constrained(kept()), mute: muted(kept()), fresh: muted(kept("fresh")), user: kept() };
}

/** SCRIPTED, to try the harness: it says the phrases that the example's scripted model knows. */
const scriptedTraveller: Model = {
  name: "scripted-traveller",
  generate({ run, messages }) {
    const { from, to, day, flight, ends } = travellers(Number(run.id.split("-")[1])).at(-1)!.meta;
    const heard = messages.at(-1)!.content;
    const choice = { dropped: "Forget it.", desk: "A person, please." }[ends] ?? flight;
    const journey = `From ${from} to ${to} on ${day}`;
    return Promise.resolve({ text: heard.startsWith("Which") ? choice : /SL\d/.test(heard) ? "Yes" : journey });
  },
};
