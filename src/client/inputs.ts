import { parseInput } from "../machine/engine/validate-input.js";
import type { InputName } from "../machine/format/wire.js";
import { RefusedError } from "./errors.js";
import type { Run } from "./types.js";

type InputMethods = Pick<Run, "say" | "send" | "decide" | "resolve" | "retry">;

/**
 * The methods of a `Run` that send it an input, on Temporal and in `simulate` alike. `newId` gives a message or an
 * event an id where the caller has not.
 */
export function inputMethods(
  deliver: (name: InputName, body: unknown) => Promise<void>,
  newId?: () => string,
): InputMethods {
  async function send(name: InputName, body: unknown): Promise<void> {
    const { problem } = parseInput(name, body);
    if (problem !== undefined) throw new RefusedError("invalid", problem);
    await deliver(name, body);
  }
  return {
    say: (text, options) => send("message", { text, id: options?.id ?? newId?.() }),
    send: (name, payload, options) => send("event", { name, payload, id: options?.id ?? newId?.() }),
    decide: (approval, vote) => send("decide", { ...vote, approval }),
    resolve: (call, outcome) => send("resolve", { ...outcome, call }),
    retry: () => send("resolve", { retry: true }),
  };
}
