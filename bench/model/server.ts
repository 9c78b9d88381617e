// The process of the scripted model. It asks for a page only when it has been sent the right text of the one before.
import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../rig/serve.js";
import { send, type Reply } from "./reply.js";
import { answerOf, jobOf, pageOf } from "./script.js";

const CHUNK_MS = 20;

interface Request {
  stream?: boolean;
  messages: { role: string; content: string }[];
}

/** What the model has seen of one run. */
export interface Progress {
  turns: number;
  /** The tool results in the latest request. */
  pagesInView: number;
  requestBytes: number;
}

export interface ModelServer {
  url(): string;
  progress(id: string): Progress;
  /** Resolves once the run has made this many turns and has called the model again. */
  reached(id: string, turns: number): Promise<void>;
}

const runs = new Map<string, Progress>();
const requests = new EventEmitter().setMaxListeners(0);

function decide({ messages }: Request, size: number): Reply {
  const job = jobOf(messages[0]!.content);
  const pages = messages.filter(({ role }) => role === "tool");
  const last = pages.at(-1)?.content;
  const turns = last === undefined ? 0 : Number.parseInt(last);
  if (last !== undefined && last !== pageOf(job.id, turns)) throw new Error(`Page ${turns} has the wrong text.`);
  runs.set(job.id, { turns, pagesInView: pages.length, requestBytes: (runs.get(job.id)?.requestBytes ?? 0) + size });
  requests.emit(job.id);
  if (turns < job.turns) return { read: { book: job.id, page: turns + 1 } };
  return { text: job.chunks ? stamps(job.chunks) : [answerOf(job)] };
}

async function* stamps(chunks: number) {
  for (let chunk = 0; chunk < chunks; chunk++) {
    await sleep(CHUNK_MS);
    yield `${Date.now()} `;
  }
}

async function read(incoming: IncomingMessage) {
  const body = await text(incoming);
  const request = JSON.parse(body) as Request;
  return { reply: decide(request, body.length), stream: request.stream === true };
}

serve<undefined, ModelServer>(async () => {
  const server = createServer({ keepAliveTimeout: 600_000, noDelay: true }, (incoming, response) => {
    void read(incoming).then(
      ({ reply, stream }) => send(reply, stream, response),
      (error: unknown) => response.writeHead(400).end(JSON.stringify({ error: { message: String(error) } })),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: () => `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    progress: (id) => runs.get(id) ?? { turns: 0, pagesInView: 0, requestBytes: 0 },
    async reached(id, turns) {
      while ((runs.get(id)?.turns ?? -1) < turns) await once(requests, id);
    },
  };
});
