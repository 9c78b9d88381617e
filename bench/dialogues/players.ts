// What takes the model's place in an arm. Its decisions are the model's, and its words are the recording's.
import type { Model } from "stateline/worker";
import { withGenerate } from "../../src/interfaces/model.js";
import { constrainedWith } from "../../src/models/constrained/constrained.js";
import type { Meter } from "./meter.js";
import { oracle } from "./oracle.js";
import type { Arm, Position } from "./play.js";

/** Made once for each arm, and then asked for a model once for each dialogue. */
export type Player = (arm: Arm, meter: Meter) => (position: Position) => Model;

export const oraclePlayer: Player = (arm, meter) => (position) => meter.wrap(oracle(position, arm));

/** The model is never asked for the agent's words. */
export function constrainedPlayer(model: Model): Player {
  return (_arm, meter) => {
    let current: Position;
    // As in a worker, one wrapper serves every run.
    const shared = constrainedWith(meter.wrap(model), async () => current.turn.agent);
    return (position) => {
      current = position;
      return shared;
    };
  };
}

/** A model that calls tools shows that it wants none only by writing words, which are counted and thrown away. */
export function toolCallingPlayer(model: Model): Player {
  return (_arm, meter) => (position) =>
    withGenerate(model, async (request, context) => {
      const reply = await meter.wrap(model).generate(request, context);
      const isSpeech = !reply.calls?.length && request.toolChoice === "auto";
      return isSpeech ? { text: position.turn.agent, usage: reply.usage } : reply;
    });
}
