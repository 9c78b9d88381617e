// Keeps a model's replies in a folder, by request. A run that was stopped resumes, and arms share what is equal.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Model, ModelReply } from "stateline/worker";
import { withGenerate } from "../../src/interfaces/model.js";

/** `identity` tells this model from others that use the folder. */
export function cached(model: Model, folder: string, identity: string): Model {
  mkdirSync(folder, { recursive: true });
  return withGenerate(model, async (request, context) => {
    const { system, messages, tools, toolChoice, replySchema } = request;
    const file = join(folder, `${hashOf([identity, system, messages, tools, toolChoice, replySchema])}.json`);
    if (existsSync(file)) return JSON.parse(readFileSync(file, "utf8")) as ModelReply;
    const reply = await model.generate(request, context);
    // A process that is killed must leave no half of a reply.
    writeFileSync(`${file}.${process.pid}`, JSON.stringify(reply));
    renameSync(`${file}.${process.pid}`, file);
    return reply;
  });
}

export function hashOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}
