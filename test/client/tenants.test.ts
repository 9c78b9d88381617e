// Two companies on one worker, on a real server. The providers' packages are real, and their servers are scripted.
import { aiSdk } from "stateline/worker";
import { expect, it, onTestFinished } from "vitest";
import { base64, pdf, photo } from "../support/files.js";
import { startProvider, type Turn } from "../support/provider-server.js";
import { all, traceOf, until } from "../support/rig.js";
import { marker, serverText, staff, startClaims } from "./claims.js";
import { customer } from "./fixtures/claims.js";

it("serves two tenants on two providers, from a photo and a PDF to a second run and erasure", async () => {
  const tenants = await Promise.all(
    (["anthropic", "google"] as const).map(async (provider) => {
      const [tenant, secret] = [marker(), marker()];
      const turns: Turn[] = [
        { signature: `signed-${provider}`, text: ["Is that all?"] },
        { calls: [{ name: "remember", args: { note: `Owns ${secret}.` } }] },
        { calls: [{ name: "record", args: { damage: "A crack." } }] },
        { text: ["Welcome back."] },
      ];
      const server = await startProvider(provider, provider === "google" ? "v4" : "v3", () => turns.shift()!);
      onTestFinished(server.close);
      return { provider, tenant, secret, server, model: aiSdk(server.model), files: [photo(secret), pdf(secret)] };
    }),
  );
  const models = { default: ({ memo }) => tenants.find(({ tenant }) => tenant === memo.tenant)!.model };
  const { rig, start, stored, memories } = await startClaims({ models });

  const runs = await Promise.all(tenants.map(({ tenant }) => start({ tenant })));
  await Promise.all(
    runs.map((run, index) => run.say("My kettle.", { files: tenants[index]!.files }).then(() => run.settled())),
  );
  await rig.startWorker();
  await Promise.all(runs.map((run) => run.say("Yes.").then(() => run.settled())));

  for (const [index, { provider, tenant, secret, server, model, files }] of tenants.entries()) {
    const [run, other] = [runs[index]!, tenants[1 - index]!];
    for (const file of files) expect(server.requests[0]).toContain(base64(file));
    expect(server.requests[0]).toContain(`You take claims for ${tenant}.`);
    expect(server.requests[1]).toContain(`signed-${provider}`);
    expect((await traceOf(run, "model"))[0]!.model).toBe(model.name);

    const [approval, ...more] = await until(async () => {
      const open = await all(rig.client.approvals({ tenant, agent: "claim" }));
      return open.length > 0 && open;
    });
    expect([approval, more]).toMatchObject([{ run: run.id, tenant }, []]);
    expect(String(await run.loadFile(approval!.subject))).toContain(secret);
    for (const vote of [staff("s1", other.tenant), staff("u1", tenant)])
      await expect(run.decide(approval!.id, vote)).rejects.toMatchObject({ code: "unentitled" });
    await run.decide(approval!.id, staff("s1", tenant));
    expect(await run.result()).toBe(true);

    const second = await start({ tenant });
    await second.say("Hello again.");
    expect(await second.settled()).toMatchObject({ replies: ["Welcome back."], data: { known: [`Owns ${secret}.`] } });
    expect(server.requests[3]).toContain(secret);
    expect(server.requests.join()).not.toMatch(new RegExp(`${other.secret}|${other.tenant}`));
    await second.send("close", null);
    await second.result();
  }

  const everything = async () => (await serverText(rig)) + Buffer.concat(stored());
  for (const { tenant, secret } of tenants) {
    expect((await everything()).includes(secret)).toBe(true);
    const listed = await until(async () => {
      const found = await all(rig.client.list({ tenant, agent: "claim" }));
      return found.length === 2 && found;
    });
    for (const { id } of listed) await rig.client.erase(id);
    expect(await customer.erase(memories, { tenant, user: "u1" })).toEqual({ notes: 1, fields: 0 });
    expect((await everything()).includes(secret)).toBe(false);
  }
  expect(stored()).toEqual([]);
});

it("lists one tenant's runs, whatever its name, also before a worker has seen them", async () => {
  const { rig, start } = await startClaims({ idle: true });
  const names = [marker(), `${marker()}" OR "1" = "1`, marker().repeat(10)];
  const runs = await Promise.all(names.map((tenant) => start({ tenant })));
  const listed = () =>
    Promise.all(
      names.map(async (tenant) => (await all(rig.client.list({ tenant, agent: "claim" }))).map(({ id }) => id)),
    );
  await expect.poll(listed, { timeout: 30_000 }).toEqual(runs.map(({ id }) => [id]));
  await rig.startWorker();
  await until(async () => (await rig.temporal.workflow.count(`AgentTenant = "${names[0]}"`)).count === 1);
  expect(await listed()).toEqual(runs.map(({ id }) => [id]));
  expect(() => rig.client.list({ tenant: undefined })).toThrow("leave the key out");
});

it("keeps a run's fairness key through rollovers, children and forks", async () => {
  const { rig, start } = await startClaims({ rolloverAfter: 20 });
  const run = await start({}, { temporal: { priority: { fairnessKey: "acme" } } });
  await run.say("Hello.").then(() => run.settled());
  await run.say("It is broken.");
  const { step } = await run.settled();
  const [child] = await traceOf(run, "child");
  const fork = await rig.client.fork(run.id, { at: step });
  const described = await Promise.all(
    [run.id, child!.run, fork.id].map((id) => rig.temporal.workflow.getHandle(id).describe()),
  );
  expect(described[0]!.runId).not.toBe(described[0]!.raw.workflowExecutionInfo!.firstRunId);
  expect(described.map(({ priority }) => priority?.fairnessKey)).toEqual(["acme", "acme", "acme"]);
});
