// A SCRIPTED stand-in for a model, which repeats the turns that it is given. It shows nothing about a real model's quality.
import type { Model, ModelReply } from "stateline/worker";

const END_OF_SCRIPT = "I am a scripted model with no more to say. Set OPENAI_API_KEY for a real one.";

/** It takes only a bare "yes" as a confirmation. */
export const scriptedReader: Model = {
  name: "scripted",
  async generate({ run }) {
    const answer = /^yes\W*$/i.test(String(run.data.answer)) ? "yes" : "no";
    return { text: "", calls: [{ name: "verdict", args: { answer } }] };
  },
};

/** `nextTurn` gives a run's turns one by one. Confirmations go to `reader`. */
export function scriptedModel(nextTurn: (runId: string) => ModelReply | undefined, reader = scriptedReader): Model {
  return {
    name: "scripted",
    async generate(request, context) {
      if (request.tools.some(({ name }) => name === "verdict")) return reader.generate(request, context);
      return nextTurn(request.run.id) ?? { text: END_OF_SCRIPT };
    },
  };
}
