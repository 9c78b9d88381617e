// Random, duplicated and concurrent decisions at 200 approvals. Set SEED for other ones.
import { afterAll, expect, test } from "vitest";
import { random } from "../support/random.js";
import { traceOf } from "../support/rig.js";
import { clerk, pair, single } from "./fixtures/office.js";
import { openOffice, refusedSignals } from "./office.js";

const SEED = Number(process.env.SEED ?? 3);
const PEOPLE = { f1: ["finance"], f2: ["finance"], f3: ["sales", "finance"], s1: ["sales"], n1: [] };
const PER_CHAT = 8;

const office = await openOffice();
afterAll(() => office.close());

interface Shot {
  by: keyof typeof PEOPLE;
  verdict: string;
  via: "update" | "signal";
  /** What an update was told. */
  answer?: string;
}

const dice = random(SEED);

function volley(): Shot[] {
  return dice
    .list(5, () => ({
      by: dice.pick(Object.keys(PEOPLE) as Shot["by"][]),
      verdict: dice.chance(0.8) ? "approve" : dice.pick(["reject", "reject", "maybe"]),
    }))
    .flatMap((vote) => (dice.chance(0.3) ? [vote, vote] : [vote]))
    .map((vote) => ({ ...vote, via: dice.pick(["update", "signal"] as const) }));
}

/** Each approval of a run has an amount of its own, by which the ledger tells them apart. */
const plans = [
  ...Array.from({ length: 20 }, () => ({ desk: undefined, volleys: Array.from({ length: PER_CHAT }, volley) })),
  ...Array.from({ length: 40 }, (_item, index) => ({ desk: index % 2 ? pair : single, volleys: [volley()] })),
];

async function play({ desk, volleys }: (typeof plans)[number], index: number) {
  const calls = volleys.map((_shots, at) => ({ name: at % 2 ? "wire" : "pay", args: { amount: 200 + at } }));
  const run = desk
    ? await office.client.start(desk, { input: { gate: index % 4 < 2 ? "state" : "tool" } })
    : await office.client.start(clerk, { id: office.script.add({ calls }, "Done."), input: {} });
  const { approvals } = await run.settled();
  await Promise.all(
    approvals.flatMap(({ id: approval }, at) =>
      volleys[at]!.map(async (shot) => {
        const body = { approval, verdict: shot.verdict, by: { id: shot.by, roles: PEOPLE[shot.by] } };
        if (shot.via === "signal") await office.signal(run, "decide", body);
        else shot.answer = await office.update(run, "decide", body);
      }),
    ),
  );
  // The calls of a turn run in order, so what is still open is rejected, to let those behind it run.
  for (const { id } of (await run.settled()).approvals)
    await run.decide(id, { verdict: "reject", by: { id: "sweeper", roles: ["finance"] } });
  await run.settled();

  const votes = (await traceOf(run, "vote")).filter(({ vote }) => vote.by.id !== "sweeper");
  const everyShot = volleys.flat();
  const accepted = everyShot.filter(({ answer }) => answer === "accepted");
  const signals = everyShot.filter(({ via }) => via === "signal");
  expect(accepted.length + signals.length - (await refusedSignals(run)).length, "each has one verdict").toBe(
    votes.length,
  );

  return approvals.map(({ id, quorum }, at) => {
    const about = `seed ${SEED}, run ${index}: ${JSON.stringify(volleys[at])}`;
    const valid = volleys[at]!.filter(({ by, verdict }) => by.startsWith("f") && verdict !== "maybe");
    const approvers = new Set(valid.filter(({ verdict }) => verdict === "approve").map(({ by }) => by));
    const counted = votes.filter(({ approval }) => approval === id).map(({ vote }) => `${vote.by.id} ${vote.verdict}`);
    const effects = office.paid(run).filter((amount) => amount === 200 + at).length;

    // From what was sent alone, whatever the order.
    if (approvers.size < quorum) expect(effects, about).toBe(0);
    else if (valid.every(({ verdict }) => verdict === "approve")) expect(effects, about).toBe(1);
    // From what was counted.
    expect(
      valid.map(({ by, verdict }) => `${by} ${verdict}`),
      about,
    ).toEqual(expect.arrayContaining(counted));
    expect(new Set(counted.map((vote) => vote.split(" ")[0])).size, about).toBe(counted.length);
    expect(effects, about).toBe(counted.filter((vote) => vote.endsWith("approve")).length === quorum ? 1 : 0);
    for (const { by, verdict, answer } of volleys[at]!)
      if (answer === "accepted") expect(counted, about).toContain(`${by} ${verdict}`);
    return effects;
  });
}

test("nothing is paid without a valid quorum, and nothing twice", { timeout: 400_000 }, async () => {
  const effects: number[] = [];
  const queue = plans.entries();
  await Promise.all(
    Array.from({ length: 6 }, async () => {
      for (const [index, plan] of queue) effects.push(...(await play(plan, index)));
    }),
  );
  expect(effects).toHaveLength(200);
  for (const count of [0, 1]) expect(effects.filter((it) => it === count).length).toBeGreaterThan(30);
});
