import { explore } from "stateline/testing";
import { refund } from "../../examples/refund/agent.js";

/** Explores every order of the refund example. `reached` counts the moves after which each thing had come about. */
export async function exploreRefund(depth: number) {
  const reached = { approval: 0, objection: 0, payment: 0, paymentAfterSignOff: 0, paymentAfterLateMessage: 0 };
  const report = await explore(refund, {
    depth,
    messages: ["It is cracked."],
    samples: { cents: [500, 50_000], refunded: [false] },
    invariants: {
      "it pays at most once": ({ calls }) => calls.filter(({ tool, result }) => tool === "pay" && result).length <= 1,
      "(counting)"(run) {
        const { approvals, calls, data, path } = run;
        if (approvals.some(({ human }) => !human)) reached.approval++;
        if (path.includes("signOff") && data.refusal === "You withdrew your request.") reached.objection++;
        if (!calls.some(({ tool }) => tool === "pay")) return;
        reached.payment++;
        const signed = run.trace.findIndex(({ type, outcome }) => type === "closed" && outcome === "approved");
        if (signed >= 0) reached.paymentAfterSignOff++;
        const paid = run.trace.findLastIndex(({ type }) => type === "call");
        if (run.trace.slice(0, paid).some(({ type, state }) => type === "message" && state === "signOff"))
          reached.paymentAfterLateMessage++;
      },
    },
  });
  return { ...report, reached };
}
