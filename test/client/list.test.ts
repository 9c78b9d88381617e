// On a server of its own, so that it knows every run. The search attributes are registered midway.
import { randomUUID } from "node:crypto";
import { afterAll, describe, expect, test, vi } from "vitest";
import { startPrivateTemporal, useTemporal } from "../../src/testing/temporal.js";
import { all, until } from "../support/rig.js";
import { anyone, asker, oddlyNamed, pair, single } from "./fixtures/office.js";
import { approve, openOffice } from "./office.js";

const server = await startPrivateTemporal({ searchAttributes: false });
const office = await openOffice({ address: server.address, namespace: server.namespace });
const { client, ask } = office;
afterAll(async () => {
  await office.close();
  await server.stop();
});

/** Lists lag behind the runs. */
function expectIds(list: () => AsyncIterable<{ id: string }>, ...wanted: { id: string }[]) {
  const idsOf = (items: { id: string }[]) => items.map(({ id }) => id).sort();
  return vi.waitFor(async () => expect(idsOf(await all(list()))).toEqual(idsOf(wanted)), {
    timeout: 30_000,
    interval: 100,
  });
}

const old = await ask(single, "tool");

describe("on a namespace without the search attributes", () => {
  test("runs are listed by agent, and approvals by role", async () => {
    await expectIds(() => client.list({ agent: single }), old.run);
    await expectIds(() => client.approvals({ role: "finance" }), old);
    await expectIds(() => client.approvals({ role: "sales" }));
  });

  test.each([{ state: "signOff" }, { state: 'a"b' }, { waiting: "approval" as const }])(
    "listing by %j says how to register them",
    async (filter) => {
      await expect(all(client.list(filter))).rejects.toThrow("temporal operator search-attribute create");
    },
  );
});

describe("once they are registered", () => {
  test("an approval that has waited since before is still listed", async () => {
    await useTemporal(server.address);
    await until(() => all(client.list({ state: "x" })).catch(() => undefined));
    await expectIds(() => client.approvals(), old);
    await old.run.cancel();
    await expectIds(() => client.approvals());
    await office.startWorker();
  });

  test("runs are listed by agent, state, what they wait for, and whether they are open", async () => {
    const [a, b, c] = await Promise.all([ask(single, "state"), ask(single, "tool"), ask(pair, "state")]);
    await b.run.decide(b.id, approve("f1", "finance"));
    await expectIds(() => client.list({ waiting: "approval" }), a.run, c.run);
    await expectIds(() => client.list({ waiting: "input" }), b.run);
    await expectIds(() => client.list({ agent: single, state: "signOff" }), a.run);
    await expectIds(() => client.list({ agent: "single", open: true }), a.run, b.run);
    expect(await all(client.list({ open: false }))).toMatchObject([{ id: old.run.id, outcome: "cancelled" }]);
    await Promise.all([a, b, c].map(({ run }) => office.temporal.workflow.getHandle(run.id).terminate()));
    await expectIds(() => client.approvals());
  });

  test("names that look like a query stay text", async () => {
    const run = await client.start(oddlyNamed, { id: `" OR '${randomUUID()}`, input: {} });
    await expectIds(() => client.list({ state: oddlyNamed.states[0] }), run);
    const names = [
      'x" OR WorkflowType != "x',
      "x' OR '1'='1",
      "odd\\",
      "od%",
      "od_",
      "odd\0",
      "ODD",
      "`",
      "",
      "x".repeat(100_000),
    ];
    for (const name of names) {
      expect(await all(client.list({ agent: name }))).toEqual([]);
      expect(await all(client.list({ state: name }))).toEqual([]);
    }
  });

  test("approvals are listed by role and agent, with their votes, and with no worker up", async () => {
    const large = await ask(single, "tool", { note: "x".repeat(20_000) });
    await expectIds(() => client.approvals({ role: "finance" }), large);
    await large.run.cancel();

    const [a, b, c] = await Promise.all([ask(single, "state"), ask(pair, "tool"), ask(anyone, "tool")]);
    const asked = await client.start(asker, { input: {} });
    await asked.send("go", null);
    await b.run.decide(b.id, approve("a1", "audit"));
    const [question, voted] = [(await asked.settled()).approvals[0]!, (await b.run.settled()).approvals[0]!];
    await expectIds(() => client.approvals(), a, b, c, question);
    await office.stopWorker();

    await expectIds(() => client.approvals({ role: "audit" }), b, c);
    await expectIds(() => client.approvals({ role: ["cfo", "finance"] }), a, b, c);
    await expectIds(() => client.approvals({ role: [] }), c);
    await expectIds(() => client.approvals({ role: 'x" OR "1"="1' }), c);
    await expectIds(() => client.approvals({ agent: 'x" OR WorkflowType != "x' }));
    await expect
      .poll(() => all(client.approvals({ agent: pair })), { timeout: 30_000 })
      .toEqual([{ ...voted, agent: "pair" }]);
  });
});
