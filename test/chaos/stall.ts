// A TCP proxy to the server that can hold all traffic, as a bad network does: nothing is refused, and nothing arrives.
import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export async function startStallingProxy(target: string) {
  const [host, port] = target.split(":");
  const sockets = new Set<Socket>();
  let isStalled = false;
  function join(from: Socket, to: Socket) {
    sockets.add(from.setNoDelay());
    from.on("data", (chunk) => to.write(chunk)).on("error", () => undefined);
    from.on("close", () => (sockets.delete(from), to.destroy()));
    if (isStalled) from.pause();
  }
  const server = createServer((near) => {
    const far = connect(Number(port), host);
    join(near, far);
    join(far, near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    async stall(ms: number) {
      isStalled = true;
      for (const socket of sockets) socket.pause();
      await sleep(ms);
      isStalled = false;
      for (const socket of sockets) socket.resume();
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
