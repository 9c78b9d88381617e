// The client and the worker, behind a proxy that throttles, wants a key or speaks TLS.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "stateline/client";
import { createToolWorker, implement } from "stateline/worker";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { counter, printer } from "../workflows/fixtures/writer.js";
import { startProxy } from "../support/proxy.js";
import { startRig } from "../support/rig.js";
import { scripts } from "../support/scripts.js";

const folder = mkdtempSync(join(tmpdir(), "stateline-tls-"));
const rig = await startRig({
  agents: new URL("../workflows/fixtures/writer.ts", import.meta.url),
  models: { default: scripts().model },
  tools: [implement(printer, { print: () => "" })],
});
afterAll(async () => {
  await rig.close();
  rmSync(folder, { recursive: true });
});

async function clientVia({ address }: { address: string }, timeout: "1s" | "60s" = "60s", taskQueue = rig.taskQueue) {
  const client = await connect({ ...rig.target, address, timeout, taskQueue });
  onTestFinished(() => client.close());
  return client;
}

test.each([
  [8, /throttling this client \(namespace rate limit exceeded\)/],
  [14, /Temporal did not answer/],
])("a call that Temporal refuses with the code %i gives up by its time-out, and says why", async (code, message) => {
  for (const call of [(run) => run.status(), (run) => run.say("Hello."), (run) => run.cancel()]) {
    const proxy = await startProxy(rig.address);
    const run = (await clientVia(proxy, "1s")).get("any");
    proxy.refuse = () => ({ code, message: "namespace rate limit exceeded" });
    proxy.methods.length = 0;
    await expect(call(run)).rejects.toMatchObject({
      name: "UnavailableError",
      message: expect.stringMatching(message),
    });
    // The SDK alone would try ten times. Other methods look for the cause.
    expect(proxy.methods.filter((method) => method === proxy.methods[0]).length).toBeLessThan(6);
  }
});

test.each([
  ["at its deadline", 60_000, /No worker answered.*task queue, "nobody-polls-here"/],
  ["before its deadline", 0, /Temporal did not answer/],
])("a call that Temporal cancels %s says why", async (_when, elapsed, message) => {
  const proxy = await startProxy(rig.address);
  const client = await clientVia(proxy, "60s", "nobody-polls-here");
  const run = await client.start(counter, { input: {} });
  // Only the clock moves, so the server's answer comes before the client's own timer.
  const now = Date.now;
  let ahead = 0;
  vi.spyOn(Date, "now").mockImplementation(() => now() + ahead);
  proxy.refuse = (method) => {
    if (!/^(Query|Update)Workflow/.test(method)) return undefined;
    ahead += elapsed;
    return { code: 1, message: "Call cancelled" };
  };
  await expect(run.status()).rejects.toThrow(message);
  await expect(run.send("add", 1)).rejects.toThrow(message);
});

test("listing approvals, or runs by what they wait for, takes one request", async () => {
  const proxy = await startProxy(rig.address);
  const client = await clientVia(proxy);
  proxy.methods.length = 0;
  for await (const approval of client.approvals({ agent: counter })) expect.unreachable(approval.id);
  for await (const run of client.list({ agent: counter, waiting: "children" })) expect.unreachable(run.id);
  expect(proxy.methods).toEqual(["ListWorkflowExecutions", "ListWorkflowExecutions"]);
});

test("sixty inputs at once arrive in order, each sent once, and a refusal holds up no other", async () => {
  const proxy = await startProxy(rig.address);
  const client = await clientVia(proxy);
  const { id } = await client.start(counter, { input: {} });
  const numbers = Array.from({ length: 60 }, (_item, index) => -index - 1);
  const sent = await Promise.allSettled(["no number", ...numbers].map((n) => client.get(id).send("add", n)));
  expect(sent.filter(({ status }) => status === "rejected")).toHaveLength(1);
  expect((await client.get(counter, id).status()).data.items.filter((n) => n < 0)).toEqual(numbers);
  expect(proxy.methods.filter((method) => method === "UpdateWorkflowExecution")).toHaveLength(61);
});

describe.each([
  ["a client", (address: string) => connect({ ...rig.target, address }).then((client) => client.close())],
  [
    "a worker",
    async (address: string) => {
      const worker = await createToolWorker({
        ...rig.target,
        address,
        taskQueue: "tls",
        agent: printer,
        handlers: { print: () => "" },
      });
      worker.shutdown();
      await worker.run();
    },
  ],
])("%s", (_who, open) => {
  function certificate(name: string) {
    const [key, cert] = [join(folder, `${name}.key`), join(folder, `${name}.pem`)];
    const flags = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=" + name;
    const extensions = ["subjectAltName=DNS:temporal.test", "basicConstraints=critical,CA:FALSE"].flatMap((it) => [
      "-addext",
      it,
    ]);
    execFileSync("openssl", [...flags.split(" "), ...extensions, "-keyout", key, "-out", cert], { stdio: "ignore" });
    return { paths: { key, cert }, key: readFileSync(key), cert: readFileSync(cert) };
  }

  test("is told of a wrong API key", async () => {
    const proxy = await startProxy(rig.address);
    proxy.refuse = (_method, { authorization }) =>
      authorization === "Bearer right" ? undefined : { code: 16, message: "Request unauthorized." };
    vi.stubEnv("TEMPORAL_TLS", "false");
    vi.stubEnv("TEMPORAL_API_KEY", "wrong");
    await expect(open(proxy.address)).rejects.toThrow(/refused the credentials. Check TEMPORAL_API_KEY/);
    vi.stubEnv("TEMPORAL_API_KEY", "right");
    await open(proxy.address);
  });

  test("is told of each thing that TLS lacks, until it connects", async () => {
    const [server, client] = [certificate("server"), certificate("client")];
    const { address } = await startProxy(rig.address, {
      key: server.key,
      cert: server.cert,
      ca: client.cert,
      requestCert: true,
      rejectUnauthorized: true,
    });
    vi.stubEnv("TEMPORAL_TLS_SERVER_NAME", "temporal.test");
    await expect(open(address)).rejects.toThrow(/unknown authority. Set TEMPORAL_TLS_SERVER_CA_CERT_PATH/);
    vi.stubEnv("TEMPORAL_TLS_SERVER_CA_CERT_PATH", server.paths.cert);
    await expect(open(address)).rejects.toThrow(/client certificate.*TEMPORAL_TLS_CLIENT_CERT_PATH/);
    vi.stubEnv("TEMPORAL_TLS_CLIENT_CERT_PATH", client.paths.cert);
    vi.stubEnv("TEMPORAL_TLS_CLIENT_KEY_PATH", client.paths.key);
    await open(address);
  });
});
