// Serves the studio on loopback. It has no accounts, so it answers only its own page.
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { z } from "zod";
import { parsed } from "../../http/body.js";
import { codeOf, HttpError } from "../../http/errors.js";
import { readJson } from "../../http/json.js";
import { fileResponse, PRIVATE } from "../../http/responses.js";
import type { FileRef } from "../../index.js";
import { codedError } from "../../util/errors.js";
import { own } from "../../util/json.js";
import type { Supervisor } from "../dev/supervisor.js";
import { messageOf } from "../output.js";
import { ASSET_TYPES, assetOf } from "./assets.js";
import { watch, type Watch } from "./watch.js";

const STUDIO_PORT = 8234;
const LOOPBACK = "127.0.0.1";
const MAX_BODY_BYTES = 70_000_000;
const POLICY =
  "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

/** Temporal answers a malformed id as it does in an outage, which the client would wait out. */
const RunId = z.string().regex(/^[^\p{Cc}\p{Cs}]{1,1000}$/u, "must be a run's id");
const Args = z.object({ run: RunId.optional(), id: RunId.optional(), follow: z.object({ run: RunId }).optional() });

export interface Studio {
  url: string;
  close(): void;
}

/** With no `port` it takes the usual one, or any other if that is in use. */
export async function serveStudio(supervisor: Supervisor, port: number | undefined, runsUrl?: string): Promise<Studio> {
  async function answer(incoming: IncomingMessage): Promise<Response> {
    refuseStrangers(incoming);
    const path = incoming.url!.split("?")[0]!.slice(1) || "index.html";
    const type = own(ASSET_TYPES, path);
    if (incoming.method === "GET" && type)
      return new Response(await assetOf(path), { headers: { "content-type": type } });
    if (incoming.method !== "POST" || !path.startsWith("api/"))
      throw new HttpError(404, "not-found", "There is no such page.");
    const headers = { "content-type": incoming.headers["content-type"] ?? "" };
    const request = new Request("http://studio", {
      method: "POST",
      headers,
      body: Readable.toWeb(incoming),
      duplex: "half",
    });
    const name = path.slice("api/".length);
    const { value: args } = await readJson(
      request,
      { read: MAX_BODY_BYTES, kept: MAX_BODY_BYTES },
      "Send less at once.",
    );
    parsed(Args, args, "args");
    const value =
      name === "watch" ? await watch(supervisor, args as Watch["args"], runsUrl) : await supervisor.call(name, args);
    return name === "file"
      ? fileResponse((args as { file: FileRef }).file, value as Uint8Array)
      : Response.json(value ?? null);
  }

  const server = createServer(async (incoming, outgoing) => {
    const response = await answer(incoming).catch((error: unknown) => {
      const status = error instanceof HttpError ? error.status : codeOf(error) === "unavailable" ? 503 : 400;
      return Response.json({ message: messageOf(error), code: codeOf(error) }, { status });
    });
    const headers = { ...Object.fromEntries(response.headers), ...PRIVATE, "content-security-policy": POLICY };
    outgoing.writeHead(response.status, headers).end(Buffer.from(await response.arrayBuffer()));
  });
  await listen(server, port ?? STUDIO_PORT).catch((cause: unknown) => {
    if (port === undefined) return listen(server, 0);
    throw codedError("invalid-argument", `The studio cannot listen on port ${port}. Give --studio-port another.`, {
      cause,
    });
  });
  const close = (): void => server.close().closeAllConnections();
  return { url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`, close };
}

async function listen(server: Server, port: number): Promise<void> {
  await once(server.listen(port, LOOPBACK), "listening");
}

/** Another site can send a request to loopback, and can point a name of its own at it. Either shows in these headers. */
function refuseStrangers({ headers: { host = "", origin }, socket }: IncomingMessage): void {
  const isOwnHost = [LOOPBACK, "localhost"].some((name) => host === `${name}:${socket.localPort}`);
  if (!isOwnHost || (origin !== undefined && origin !== `http://${host}`))
    throw new HttpError(
      403,
      "denied",
      `The studio answers only its own page, at http://${LOOPBACK}:${socket.localPort}.`,
    );
}
