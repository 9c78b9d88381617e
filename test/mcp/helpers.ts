import { randomUUID } from "node:crypto";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import {
  CallToolRequestSchema,
  ListToolsRequestSchema,
  type CallToolResult,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";

export const FILESYSTEM = createRequire(import.meta.url).resolve(
  "@modelcontextprotocol/server-filesystem/dist/index.js",
);

export function folder() {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "stateline-mcp-")));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export async function listen(listener: RequestListener) {
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp` };
}

type Answer = (
  name: string,
  extra: { headers: unknown; signal: AbortSignal },
) => CallToolResult | Promise<CallToolResult>;

/** A streamable HTTP server with sessions. It lists one tool a page. */
export async function httpServer(answer: Answer, { tools = [] as Tool[], staleStatus = 404 } = {}) {
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const calls: string[] = [];

  async function open() {
    const mcp = new Server({ name: "test", version: "1" }, { capabilities: { tools: {} } });
    mcp.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
      const at = Number(params?.cursor ?? 0);
      return { tools: tools.slice(at, at + 1), nextCursor: at + 1 < tools.length ? String(at + 1) : undefined };
    });
    mcp.setRequestHandler(CallToolRequestSchema, ({ params }, { requestInfo, signal }) => {
      calls.push(params.name);
      return answer(params.name, { headers: requestInfo?.headers, signal });
    });
    const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await mcp.connect(transport);
    return transport;
  }

  const { server, url } = await listen(async (req, res) => {
    const id = req.headers["mcp-session-id"];
    const transport = typeof id === "string" ? sessions.get(id) : await open();
    if (transport) await transport.handleRequest(req, res);
    else res.writeHead(staleStatus).end();
  });

  /** What a client sees of a restart: its sockets break and its session is forgotten. */
  function restart() {
    sessions.clear();
    server.closeAllConnections();
  }
  return { url, calls, sessions, restart };
}

export const says = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });
