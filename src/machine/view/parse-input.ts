// The checks of an input that need neither a snapshot nor a machine, so that a client makes them too.
import { filesIn } from "../../interfaces/file.js";
import { bytes } from "../../util/json.js";
import { formatSize } from "../../util/text.js";
import { parse, type Parsed } from "../definition/schema.js";
import { INPUTS, LIMITS, type InputBody, type InputName } from "../format/wire.js";

/** Checks the shape and the size. */
export function parseInput<K extends InputName>(name: K, body: unknown): Parsed<InputBody<K>> {
  const parsed = parse(INPUTS[name], name === "stop" ? (body ?? {}) : body, name) as Parsed<InputBody<K>>;
  if (parsed.problem !== undefined) return parsed;
  const size = bytes(body);
  if (size <= LIMITS.input) return parsed;
  const remedy =
    filesIn(parsed.value).length > 0
      ? "Send fewer files at once, or give the workers and clients a `store`."
      : "Store the content elsewhere, and send a reference to it.";
  return { problem: `The ${name} is ${formatSize(size)}, and the limit is ${formatSize(LIMITS.input)}. ${remedy}` };
}
