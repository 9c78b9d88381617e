import { simulate } from "stateline/testing";
import { expect, it } from "vitest";
import { act } from "../../src/cli/studio/act.js";
import { desk } from "../chat/desk.js";

it("counts a vote that the page sends again once, and the next one as another person's", async () => {
  const run = simulate(desk, { input: { first: "signed" } });
  const vote = { do: "decide", approval: (await run.settled()).approvals[0]!.id, verdict: "approve" } as const;
  await act(run, { ...vote, votes: 0 });
  await expect(act(run, { ...vote, votes: 0 })).rejects.toMatchObject({ code: "repeated" });
  await act(run, { ...vote, votes: 1, verdict: "reject" });
  expect(await run.result()).toBe("dropped");
});
