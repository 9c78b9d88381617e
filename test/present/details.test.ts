import { expect, test } from "vitest";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { initialStateOf } from "../../src/machine/engine/initial-state.js";
import type { Snapshot } from "../../src/machine/format/snapshot.js";
import { detailsOf } from "../../src/present/details.js";
import { plain } from "../../src/present/labels.js";
import type { Driver } from "../machine/driver.js";
import { claim } from "../observe/fixtures/claim.js";
import { askedAgain, inDoubt, notRun, pausedBeforeWrite, started } from "./waiting.js";

const machine = definitionOf(claim);

function details(changes: Partial<Snapshot>, id = "r1", namespace = "default") {
  const self = { id, agent: "claim", key: "k", rootId: id };
  const { snapshot } = initialStateOf(machine, { type: "start", self, input: {}, now: 0 });
  return detailsOf({ ...snapshot, ...changes }, machine, namespace).replace(/ \\\n +/g, " ");
}

const detailsOfRun = ({ state, agent }: Driver) =>
  detailsOf(state.snapshot, definitionOf(agent), "default").replace(/ \\\n +/g, " ");

const approval = { state: "pay", subject: null, reason: "Sure?", roles: [], quorum: 1, votes: [], requestedAt: 0 };

test("a wait names its events and its deadline", () => {
  expect(details({ state: "ship", visit: { kind: "wait", calls: {}, deadline: 60_000 } })).toContain(
    "- **Waits for:** the event `shipped`\n- **Times out:** 1970-01-01 00:01:00 UTC",
  );
});

test("a block comes with the command that frees it, in the run's namespace", () => {
  const call = { tool: "pay", args: { amount: 5 }, status: "blocked", block: { message: "Lost.", since: 0 } } as const;
  expect(details({ visit: { kind: "action", calls: { c1: call } } }, "r1", "shop")).toContain(
    "stateline resolve r1 c1 --retry --namespace shop",
  );
  expect(details({ bug: { message: "It threw.", since: 0, tries: 1, retryAt: 1 } }, "-r")).toContain(
    "stateline retry -- -r",
  );
});

test("a question to the user is answered by a message", () => {
  const text = details({ approvals: { a1: { ...approval, reader: "default" } } });
  expect(text).toContain("stateline say r1 yes");
  expect(text).not.toContain("stateline approve");
});

test("a pause, a detour and a hand-over each show, with the command that ends them", () => {
  expect(details({ paused: { by: "u7", since: 0 } })).toMatch(/#### Paused\n\nBy `u7`[^]*stateline resume r1/);
  const text = details({
    detours: [{ state: "ship" }] as Snapshot["detours"],
    visit: { kind: "human", stage: "begun", calls: {} },
    approvals: { a1: approval },
  });
  expect(text).toMatch(/Goes back to:\*\* `ship`[^]*stateline reply r1[^]*stateline release r1/);
  expect(text).not.toContain("stateline approve");
});

test("the details of many large approvals stay short, and say what was left out", () => {
  const large = { ...approval, subject: "x".repeat(500_000), reason: "y".repeat(50_000) };
  const text = details({ approvals: Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`a${n}`, large])) });
  expect(text.length).toBeLessThan(20_000);
  expect(text).toMatch(/cut short[^]*45 more approvals are open/);
});

test("a write that waits says why, once", () => {
  expect(detailsOfRun(pausedBeforeWrite())).toContain("- **A write waits:** `wire has not begun. The run is paused.`");
  expect(detailsOfRun(askedAgain()).match(/.*has changed since.*/g)).toEqual([
    '- **Asked again:** `What was approved in "review" has changed since: amount.`',
  ]);
});

test("a call that has not run is made or given up, and one in doubt is found out", () => {
  const text = detailsOfRun(notRun("`No` ![i](http://127.0.0.1/i)\n# h"));
  expect(text).toContain("\n- `` `No` ![i](http://127.0.0.1/i) # h ``\n");
  expect(text).toMatch(/To make the call[^]*--retry[^]*To give it up[^]*--error/);
  expect(text).not.toMatch(/took effect|--result|A write waits/);
  expect(detailsOfRun(inDoubt().say("Hello?"))).toMatch(/- `Hello\?`\n\nFind out whether[^]*--result/);
});

test("unread messages show whole, or with the command that shows them whole, before the one that approves", () => {
  const whole = detailsOfRun(started(500, "a".repeat(1000), "No."));
  expect(whole).toContain(`- \`${"a".repeat(1000)}\`\n- \`No.\``);
  expect(whole).not.toContain("may not be all");
  const long = detailsOfRun(started(500, ...Array<string>(19).fill("a".repeat(3000))));
  expect(long).toMatch(/may not be all[^]*stateline status run[^]*stateline approve/);
  expect(long.length).toBeLessThan(3000);
  expect(detailsOfRun(started(500, "a".repeat(4001)))).toMatch(/may not be all[^]*stateline trace run --json/);
});

test("a label escapes Markdown, and leaves ordinary names as they are", () => {
  expect(plain("sign_off: get_order")).toBe("sign_off: get_order");
  expect(plain("_a_\n[b](c)\u202e")).toBe("\\_a\\_ \\[b\\](c) ");
});
