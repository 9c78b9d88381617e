// A gRPC proxy on loopback in front of the real Temporal server. It can speak TLS, and can refuse requests.
import { once } from "node:events";
import {
  connect,
  createSecureServer,
  createServer,
  type IncomingHttpHeaders,
  type SecureServerOptions,
  type ServerHttp2Stream,
} from "node:http2";
import type { AddressInfo, Socket } from "node:net";
import { onTestFinished } from "vitest";

type Refusal = (method: string, headers: IncomingHttpHeaders) => { code: number; message: string } | undefined;

export async function startProxy(target: string, tls?: SecureServerOptions) {
  const upstream = connect(`http://${target}`).on("error", () => undefined);
  const server = tls ? createSecureServer(tls) : createServer();
  const sockets = new Set<Socket>();
  const proxy = { address: "", methods: [] as string[], refuse: undefined as Refusal | undefined };

  server.on("connection", (socket: Socket) => sockets.add(socket));
  server.on("stream", (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => {
    const method = headers[":path"]!.split("/").at(-1)!;
    proxy.methods.push(method);
    stream.on("error", () => undefined);
    const refusal = proxy.refuse?.(method, headers);
    if (!refusal) return forward(stream, headers);
    const status = { "grpc-status": refusal.code, "grpc-message": refusal.message };
    stream.resume().respond({ ":status": 200, "content-type": "application/grpc", ...status }, { endStream: true });
  });

  function forward(stream: ServerHttp2Stream, headers: IncomingHttpHeaders) {
    const request = upstream.request({ ...headers, ":scheme": "http" }).on("error", () => stream.close());
    let trailers: IncomingHttpHeaders = {};
    request.on("trailers", (given) => (trailers = given));
    request.on("response", (response) => {
      if (stream.closed) return;
      if ("grpc-status" in response) return stream.respond(response, { endStream: true });
      stream.respond(response, { waitForTrailers: true });
      request.pipe(stream);
    });
    stream.on("wantTrailers", () => stream.sendTrailers(trailers));
    stream.on("close", () => request.destroy()).pipe(request);
  }

  await once(server.listen(0, "127.0.0.1"), "listening");
  proxy.address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  onTestFinished(() => {
    server.close();
    upstream.destroy();
    for (const socket of sockets) socket.destroy();
  });
  return proxy;
}
