// A worker for the agents of fixtures/office.ts, with a scripted model and tools that write a ledger.
import { RefusedError, type Run } from "stateline/client";
import { implement, type ToolContext } from "stateline/worker";
import { startRig, traceOf, until } from "../support/rig.js";
import { scripts } from "../support/scripts.js";
import { asker, clerk, collector, desks, type single } from "./fixtures/office.js";

export type Gate = "state" | "tool";
export type Office = Awaited<ReturnType<typeof openOffice>>;
export const GATES: Gate[] = ["state", "tool"];

export const approve = (id: string, ...roles: string[]) => ({ verdict: "approve", by: { id, roles } }) as const;
export const reject = (id: string, ...roles: string[]) => ({ verdict: "reject", by: { id, roles } }) as const;

/** "accepted", or the code of the refusal. */
export function verdictOn(input: Promise<unknown>) {
  return input.then(
    () => "accepted",
    (error) => (error instanceof RefusedError ? error.code : Promise.reject(error)),
  );
}

/** The run's first approval, even if it has closed. */
export async function firstApproval(run: Pick<Run, "events">) {
  return (await until(async () => (await traceOf(run, "approval"))[0])).approval;
}

export async function refusedSignals(run: Pick<Run, "events">) {
  return (await traceOf(run, "ignored")).flatMap(
    ({ reason }) => /^A signal was refused \((\w+)\)/.exec(reason)?.[1] ?? [],
  );
}

export async function openOffice(options: Partial<Parameters<typeof startRig>[0]> = {}) {
  const script = scripts();
  const ledger: { run: string; amount: number }[] = [];
  /** What the `slow` tool of a run waits for. */
  const holds = new Map<string, Promise<void>>();
  const pay = ({ amount }: { amount: number }, { run }: ToolContext) => {
    ledger.push({ run: run.id, amount });
    return `paid ${amount}`;
  };
  const slow = async (_args: unknown, { run }: ToolContext) => (await holds.get(run.id), "done");
  const rig = await startRig({
    agents: new URL("./fixtures/office.ts", import.meta.url),
    models: { default: script.model, reader: { ...script.model, name: "reader" } },
    tools: [
      ...desks.map((desk) => implement(desk, { pay, gatedPay: pay })),
      implement(clerk, { pay, wire: pay, order: pay, slow }),
      implement(asker, { pay }),
      implement(collector, { slow }),
    ],
    ...options,
  });

  return {
    ...rig,
    script,
    holds,
    paid: ({ id }: { id: string }) => ledger.filter(({ run }) => run === id).map(({ amount }) => amount),
    signal: ({ id }: { id: string }, name: string, ...args: unknown[]) =>
      rig.temporal.workflow.getHandle(id).signal(name, ...args),
    /** An update with none of the client's own checks. Gives "accepted", or the type of the failure. */
    update: ({ id }: { id: string }, name: string, body: unknown) =>
      rig.temporal.workflow
        .getHandle(id)
        .executeUpdate(name, { args: [body] })
        .then(
          () => "accepted",
          (error) => (error.cause?.type as string | undefined) ?? Promise.reject(error),
        ),
    async ask(desk: typeof single, gate: Gate, input: { amount?: number; note?: string } = {}) {
      const run = await rig.client.start(desk, { input: { gate, ...input } });
      const approval = await firstApproval(run);
      return { run, approval, id: approval.id };
    },
  };
}
