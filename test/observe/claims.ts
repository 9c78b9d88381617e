// A worker for the claim agent, with a scripted model and tools that count their calls.
import { randomUUID } from "node:crypto";
import type { Run } from "stateline/client";
import { implement, ModelError, type Model, type ModelRequest, type ToolContext } from "stateline/worker";
import { startRig, statusWhere, traceOf } from "../support/rig.js";
import { audit } from "./fixtures/build.js";
import { claim } from "./fixtures/claim.js";

export const FINANCE = { verdict: "approve", by: { id: "u7", roles: ["finance"] } } as const;
/** Stands in the tool's arguments, its result and the model's answer. */
export const PRIVATE = "Ada-Private";
export const AGENTS = new URL("./fixtures/claim.ts", import.meta.url);

export type Claims = Awaited<ReturnType<typeof startClaims>>;

export async function startClaims(options: Partial<Parameters<typeof startRig>[0]> = {}) {
  const requests: ModelRequest[] = [];
  const payments: ToolContext[] = [];
  // Each call costs $0.002.
  const model: Model = {
    name: "scripted",
    attempts: 1,
    price: { input: 10, output: 50 },
    async generate(request) {
      requests.push(request);
      if (Number(request.run.data.amount) < 0) throw new ModelError("invalid", `No claim for ${PRIVATE}.`);
      const usage = { inputTokens: 100, outputTokens: 20 };
      const looksUp = request.run.state === "assess" && !request.messages.some(({ role }) => role === "tool");
      if (looksUp) return { text: "", calls: [{ name: "lookUp", args: { name: PRIVATE } }], usage };
      return { text: `${PRIVATE} has a fair claim.`, usage };
    },
  };
  const tools = [
    implement(claim, {
      lookUp: ({ name }) => `${name} is a customer.`,
      pay: (_args, context) => `receipt-${payments.push(context)}`,
    }),
    implement(audit, { file: () => null }),
  ];
  const rig = await startRig({ agents: AGENTS, models: { default: model }, tools, ...options });

  return Object.assign(rig, {
    flags: ["--address", rig.address, "--namespace", rig.namespace, "--task-queue", rig.taskQueue],
    requestsOf: (id: string) => requests.filter(({ run }) => run.id === id),
    paymentsOf: (id: string) => payments.filter(({ run }) => run.id === id),
    /** Starts a claim, and waits until it can go no further by itself. */
    async open(input: { amount: number; note?: string }, id = `claim-${randomUUID()}`) {
      const run = await rig.client.start(claim, { id, input, memo: { tenant: "t1" } });
      await run.settled();
      return run;
    },
  });
}

export async function decide(run: Pick<Run, "status" | "decide" | "settled">, verdict: "approve" | "reject") {
  const { approvals } = await statusWhere(run, (status) => status.approvals.length > 0);
  await run.decide(approvals[0]!.id, { ...FINANCE, verdict });
  return run.settled();
}

export async function finish(run: Awaited<ReturnType<Claims["open"]>>) {
  if ((await run.status()).approvals.length > 0) await decide(run, "approve");
  await run.send("shipped", {});
  await run.result();
  return run;
}

export async function stepOf(run: Pick<Run, "events">, state: string) {
  return (await traceOf(run, "entered")).find((event) => event.state === state)!.step;
}
