// A proxy on loopback that cuts, delays and repeats a page's requests to its API, as a seed decides.
import { once } from "node:events";
import { createServer, request, type IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Random } from "../support/random.js";

const FAULTS = ["lost", "unanswered", "cut short", "late", "delayed", "answered late", "repeated"] as const;
const LONGEST_DELAY_MS = 1500;

export async function startBadNetwork(target: string, random: Random) {
  const network = { origin: "", isBad: false, faults: [] as string[], stragglers: [] as Promise<unknown>[] };

  const server = createServer(async (from, to) => {
    const { url = "", method, headers } = from;
    const isHit = network.isBad && url.startsWith("/api/") && random.chance(method === "GET" ? 0.2 : 0.55);
    const [fault, delay] = [isHit ? random.pick(FAULTS) : undefined, random.int(LONGEST_DELAY_MS)];
    if (fault) network.faults.push(`${fault}: ${method} ${url}`);
    const body = await buffer(from).catch(() => undefined);
    const gone = new AbortController();
    // A write goes on though its sender has gone.
    if (method === "GET") to.on("close", () => gone.abort());
    const forward = () =>
      new Promise<IncomingMessage | undefined>((resolve) =>
        request(target + url, { method, headers, signal: gone.signal }, (answer) =>
          resolve(answer.on("error", () => to.destroy())),
        )
          .on("error", () => resolve(undefined))
          .end(body),
      );

    if (body && method !== "GET" && (fault === "late" || fault === "repeated"))
      network.stragglers.push(sleep(delay).then(async () => (await forward())?.resume()));
    if (!body || fault === "lost" || fault === "late") return to.destroy();
    if (fault === "delayed") await sleep(delay);
    const answer = await forward();
    if (!answer || fault === "unanswered") return (answer?.resume(), to.destroy());
    if (fault === "answered late") await sleep(delay);
    // On a connection that it has used before, Chromium would hide a cut by sending the request again.
    to.writeHead(answer.statusCode!, { ...answer.headers, connection: "close" });
    if (fault !== "cut short") return answer.pipe(to);
    answer.on("data", (chunk: Buffer) =>
      to.write(chunk.subarray(0, answer.headers["content-length"] ? -1 : undefined)),
    );
    await sleep(delay / 4);
    to.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  network.origin = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(network, { close: () => (server.closeAllConnections(), void server.close()) });
}
