// A SCRIPTED stand-in for a model, so that the example runs with no key. It shows nothing about a real model's quality.
import type { Model } from "stateline/worker";

const DAMAGE = /\b(broke|crack|damage|dent|leak|torn)/i;

export const scriptedModel: Model = {
  name: "scripted",
  async generate({ run, messages }) {
    if (run.state === "receive") {
      const said = messages.findLast((message) => message.role === "user" && !message.note)?.content ?? "";
      if (said.split(" ").length < 3) return { text: "Could you tell me a little more about what went wrong?" };
      return { text: "", calls: [{ name: "record", args: { reason: said } }] };
    }
    const supported = DAMAGE.test(String(run.data.documents));
    const summary = supported ? "The documents mention damage." : "The documents mention no damage.";
    return { text: "", calls: [{ name: "finish", args: { supported, summary } }] };
  },
};
