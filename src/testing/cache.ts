// Keeps a model's replies in a folder, by request, so that a measurement that was stopped resumes.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import {
  withGenerate,
  type Model,
  type ModelMessage,
  type ModelReply,
  type ModelRequest,
} from "../interfaces/model.js";
import { parseJson } from "../util/foreign-json.js";
import { sha256 } from "../util/hash.js";

/** A file for each key. Keys and values are JSON. */
export class Cache<T> {
  constructor(private readonly folder: string) {}

  get(key: unknown): T | undefined {
    const file = this.fileOf(key);
    return existsSync(file) ? (parseJson(readFileSync(file, "utf8")) as T | undefined) : undefined;
  }

  set(key: unknown, value: T): void {
    mkdirSync(this.folder, { recursive: true });
    // A process that is killed must leave no half of a reply.
    writeFileAtomic.sync(this.fileOf(key), JSON.stringify(value), { fsync: false });
  }

  private fileOf(key: unknown): string {
    return join(this.folder, `${hashOf(key)}.json`);
  }
}

/** `identity` tells this model from others that use the folder. */
export function cached(model: Model, folder: string, identity: string): Model {
  const cache = new Cache<ModelReply>(folder);
  return withGenerate(model, async (request, context) => {
    const key = [identity, ...contentOf(request)];
    const kept = cache.get(key);
    if (kept) return kept;
    const reply = await model.generate(request, context);
    cache.set(key, reply);
    return reply;
  });
}

/** What a provider is sent, without the ids of calls, which differ from run to run. */
export function contentOf({ system, messages, tools, toolChoice, replySchema }: ModelRequest): unknown[] {
  return [system, messages.map(withoutIds), tools, toolChoice, replySchema];
}

function withoutIds(message: ModelMessage): object {
  if (message.role === "tool") return { ...message, call: undefined };
  return "calls" in message ? { ...message, calls: message.calls?.map(({ name, args }) => [name, args]) } : message;
}

export function hashOf(value: unknown): string {
  return sha256(JSON.stringify(value));
}
