import { isBase64 } from "../machine/definition/file.js";
import { parse } from "../machine/definition/schema.js";
import type { InterventionName } from "../machine/view/validate-intervention.js";
import { parseInput } from "../machine/view/parse-input.js";
import { PERSON, type InputName } from "../machine/format/wire.js";
import { asStored, inlineFiles, unsendableFile } from "../runtime/files.js";
import { isRecord, mapValues } from "../util/json.js";
import { RefusedError } from "./errors.js";
import type { MessageOptions, Person, Run, SendOptions } from "./types.js";

export type Via = "update" | "signal";

type InputMethods = Pick<Run, "say" | "send" | "decide" | "resolve" | "answer" | "retry" | InterventionName>;

/**
 * The methods of a `Run` that send it an input, on Temporal and in `simulate` alike. `newId` gives an input
 * an id where the caller has not. `deliver` gets files inline, and must store them if there is a store.
 */
export function inputMethods(
  deliver: (name: InputName, body: unknown, via: Via) => Promise<void>,
  hasStore: boolean,
  newId?: () => string,
): InputMethods {
  const send = async (name: InputName, body: unknown, options?: SendOptions): Promise<void> =>
    deliver(name, checkedInput(name, body, hasStore), options?.wait === false ? "signal" : "update");
  return {
    say: async (text, options) => send("message", messageBody(text, options, newId), options),
    send: (name, payload, options) =>
      send("event", { name, payload, by: options?.by, id: options?.id ?? newId?.() }, options),
    decide: (approval, vote) => send("decide", { ...vote, approval }),
    revoke: (approval, options) => send("revoke", { ...options, approval }),
    resolve: (call, outcome, options) => send("resolve", { ...outcome, call, ...options }),
    answer: (call, outcome, options) => send("answer", { ...outcome, call, ...options }),
    retry: (options) => send("resolve", { retry: true, ...options }),
    reply: (text, options) => send("reply", { text, ...options, id: options?.id ?? newId?.() }),
    release: (options) => send("release", { ...options, id: options?.id ?? newId?.() }),
    stop: (options) => send("stop", { ...options }),
    pause: (options) => send("pause", options),
    resume: (options) => send("resume", options),
    amend: (amendment) => {
      // JSON drops `undefined`, so a field that is to be cleared travels as `null`.
      const data = isRecord(amendment?.data) ? mapValues(amendment.data, (value) => value ?? null) : amendment?.data;
      return send("amend", { ...amendment, data, id: amendment?.id ?? newId?.() });
    },
  };
}

/** The input as it is sent, with its files inline. Throws if its shape or its size would be refused. */
export function checkedInput(name: InputName, given: unknown, hasStore: boolean): unknown {
  const body = inlineFiles(given);
  const problem = unsendableFile(body, hasStore) ?? parseInput(name, asStored(body, hasStore)).problem;
  if (problem !== undefined) throw new RefusedError("invalid", problem);
  return body;
}

/** The id by which a run knows a repeat of this input, if it has one. */
export function idOf(body: unknown): string | undefined {
  return isRecord(body) && typeof body.id === "string" ? body.id : undefined;
}

export function messageBody(text: string, options: MessageOptions | undefined, newId?: () => string): unknown {
  if (isRecord(text))
    throw new RefusedError("invalid", "Give the text first, and then the options: (text, { files }).");
  const { files, by, id, timeZone, locale, seen } = options ?? {};
  return { text, files: withBytes(files), by, id: id ?? newId?.(), timeZone, locale, seen };
}

/** Decodes the files that are given in base64, so that they can be stored. What else is amiss is left for validation. */
function withBytes(files: unknown): unknown {
  if (!Array.isArray(files)) return files;
  const untyped = files.findIndex((file) => isRecord(file) && typeof file.mediaType !== "string");
  if (untyped >= 0) throw new RefusedError("invalid", `files[${untyped}] needs a \`mediaType\`, such as "image/jpeg".`);
  return files.map((file: unknown) =>
    isRecord(file) && typeof file.data === "string" && isBase64(file.data)
      ? { ...file, data: Buffer.from(file.data, "base64") }
      : file,
  );
}

export function cancellerOf(options: { by?: Person } | undefined): Person | undefined {
  if (options?.by === undefined) return undefined;
  const parsed = parse(PERSON, options.by, "cancel.by");
  if (parsed.problem !== undefined) throw new RefusedError("invalid", parsed.problem);
  return parsed.value;
}
