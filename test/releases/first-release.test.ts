// The first release's own code, taken from git, beside today's. The model is scripted.
import { join } from "node:path";
import { implement } from "stateline/worker";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { project, TEST_COMMAND, WORK } from "../capsule/repo.js";
import { startRig } from "../support/rig.js";
import { checkOut, isAbsent, type Checkout } from "./checkout.js";
import { handlers, model, parked, PLACES } from "./parked.fixture.js";

const RELEASE = "4bfbce2";

describe.skipIf(isAbsent(RELEASE))("what the first release began", () => {
  let old: Checkout;
  beforeAll(() => void (old = checkOut(RELEASE)));
  afterAll(() => old.remove());

  it("finishes on today's worker from each kind of state, driven by that release's client", async () => {
    const agents = new URL("./parked.fixture.ts", import.meta.url);
    const rig = await startRig({
      agents,
      models: { default: model },
      tools: [implement(parked, handlers)],
      idle: true,
    });
    const program = old.launch("old-program.fixture.ts", [JSON.stringify(rig.target)]);
    onTestFinished(() => (program.child.kill(), rig.close()));
    const [phases] = (await program.waitFor("Parked.")).split("\n");
    expect(new Set(JSON.parse(phases!))).toEqual(
      new Set(["waiting_input", "waiting_approval", "blocked", "waiting_children"]),
    );
    for await (const { workflowId } of rig.temporal.workflow.list({ query: `TaskQueue = "${rig.taskQueue}"` })) {
      const history = JSON.stringify(await rig.temporal.workflow.getHandle(workflowId).fetchHistory());
      expect(history, "a worker of today's has a queue of its own").not.toContain(`${rig.taskQueue}@`);
    }

    await rig.startWorker();
    program.child.stdin.end("Go on.\n");
    const { stdout, stderr } = await program.done;
    expect(stdout.trim().split("\n").at(-1), stderr).toBe(JSON.stringify(PLACES));
  });

  it("holds as a capsule, with the evidence that it recorded", async () => {
    const [{ create }, { advance }] = await Promise.all(
      ["create", "advance"].map((name) => import(join(old.folder, `src/capsule/${name}.ts`))),
    );
    const c = project();
    const { file } = await create(c.repo, "t", { test: TEST_COMMAND });
    for (const files of Object.values(WORK)) {
      c.write(files);
      await advance(c.repo, file);
    }
    expect(await c.problems({ done: true, strict: true })).toEqual([]);
  });
});
