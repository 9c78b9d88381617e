// The scripted model and the tools of the agents that pay, with a ledger of every attempt.
import { implement } from "stateline/worker";

export const [CLAIM, THANKS, OBJECTION] = ["Pay me.", "Thanks!", "Wait, no!"];

export interface Attempt {
  ref: string;
  cents: number;
  key: string;
  applied: boolean;
}

/**
 * On an old release it is `faulty`: a ref says whether its request or its answer is lost, and a side chat or a guardrail
 * never finishes with thanks or an objection.
 */
export function openBank(agents: object, { faulty = false, ledger = [] as Attempt[] }) {
  /** The runs that have a call hanging. */
  const hanging = new Set<string>();
  const hang = (id: string) => (hanging.add(id), new Promise<never>(() => undefined));

  function write({ ref, cents }, { idempotencyKey: key }, honoursKey: boolean) {
    const isRepeat = honoursKey && ledger.some((it) => it.key === key && it.applied);
    ledger.push({ ref, cents, key, applied: !isRepeat && !(faulty && ref.includes("request lost")) });
    if (faulty && ref.includes("lost")) throw new Error("Lost.");
    return null;
  }
  const handlers = {
    pay: (args, context) => write(args, context, false),
    charge: (args, context) => write(args, context, true),
    screen: ({ text }, { run }) => (faulty && text !== CLAIM ? hang(run.id) : { text }),
  };

  async function generate({ run, system, messages, tools }) {
    const call = (name: string, args: object) => ({ text: "", calls: [{ name, args }] });
    const offers = (name: string) => tools.some((tool) => tool.name === name);
    const objects = JSON.stringify(messages).includes(OBJECTION);
    if (offers("verdict")) return call("verdict", { answer: objects ? "no" : "yes" });
    if (offers("objection")) return call("objection", { answer: objects ? "objects" : "none" });
    if (system.includes("Aside.")) {
      if (faulty) return hang(run.id);
      const hasActed = messages.findLast(({ note }) => !note).role === "tool";
      return objects && offers("choose") && !hasActed
        ? call("choose", { to: "$withdraw", reason: OBJECTION })
        : { text: "Noted." };
    }
    if (!messages.some(({ content }) => content === CLAIM)) return { text: "Yes?" };
    if (!offers("pay")) return call("choose", { to: "review", reason: CLAIM });
    // The sum shows whether the model still has what was said first.
    return call("pay", { ref: run.data.ref, cents: messages.some(({ content }) => content === "It is 70.") ? 70 : 0 });
  }

  const tools = Object.values(agents).map((agent) => implement(agent, handlers));
  return { ledger, hanging, worker: { models: { default: { name: "scripted", generate } }, tools } };
}
