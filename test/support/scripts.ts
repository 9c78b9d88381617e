// A scripted model with one script for each run, so that the tests of a file can share a worker.
import type { Model, ModelContext, ModelReply, ModelRequest } from "stateline/worker";

type Reply = string | Partial<ModelReply>;
export type Line = Reply | ((request: ModelRequest, context: ModelContext) => Reply | Promise<Reply>);

export const call = (name: string, args: unknown = {}) => ({ calls: [{ name, args }] });

export function scripts(options: Partial<Model> = {}) {
  const lines = new Map<string, Line[]>();
  const requests: ModelRequest[] = [];
  const model: Model = {
    name: "scripted",
    attempts: 1,
    ...options,
    async generate(request, context) {
      requests.push(request);
      const line = lines.get(request.run.id)?.shift();
      if (line === undefined) throw new Error(`The script of ${request.run.id} has no line for ${request.run.state}.`);
      const reply = typeof line === "function" ? await line(request, context) : line;
      return typeof reply === "string" ? { text: reply } : { text: "", ...reply };
    },
  };
  return {
    model,
    /** Gives a new run id these lines. */
    add(...script: Line[]) {
      const id = `run-${crypto.randomUUID()}`;
      lines.set(id, script);
      return id;
    },
    requestsOf: (id: string) => requests.filter(({ run }) => run.id === id),
  };
}
