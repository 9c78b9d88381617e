// The chaos agent that listens. v2 has other names for the states that a detour and a correction return to.
import { agent } from "stateline";
import { z } from "zod";
import { tools } from "./shared.js";

const toPayee = ({ data }: { data: { ref: string; payee?: string } }) => ({ ref: `${data.ref}.${data.payee}` });

export function claimOf(version: "v1" | "v2" | "rollback") {
  const [ask, review] = version === "v2" ? ["intake", "vet"] : ["ask", "review"];
  return agent({
    name: "claim",
    input: z.object({ ref: z.string() }),
    data: z.object({ ref: z.string(), payee: z.string().optional() }),
    output: z.null(),
    events: { fraud: z.null(), audit: z.null() },
    tools,
  }).machine({
    version,
    renamed: { v1: {}, v2: { ask, review }, rollback: { intake: ask, vet: review } }[version],
    init: ({ input }) => input,
    initial: ask,
    policies: { ship: { after: [review] } },
    outage: "1h",
    on: { fraud: "dropped", audit: "desk" },
    choose: [{ to: "dropped", description: "They give up." }],
    meanwhile: { prompt: "Claim." },
    correctable: ["payee"],
    states: {
      [ask]: { kind: "model", chat: true, prompt: "Claim.", collect: ["payee"], next: review },
      [review]: { kind: "approval", reason: "Pay?", subject: toPayee, approved: "ship", rejected: "dropped" },
      ship: { kind: "action", tool: "ship", args: toPayee, next: "done" },
      desk: { kind: "human", reason: "An audit.", next: "$back" },
      done: { kind: "final", output: () => null },
      dropped: { kind: "final", outcome: "cancelled" },
    },
  });
}
