// Counts what one arm asks of the model, whether or not the reply was already kept.
import type { Model, ModelRequest } from "stateline/worker";
import { withGenerate } from "../../src/interfaces/model.js";
import { hashOf } from "../../src/testing/cache.js";

export class Meter {
  calls = 0;
  inputTokens = 0;
  outputTokens = 0;
  /** What a prefix cache that forgets nothing would serve, in whole messages. */
  cachedTokens = 0;
  private readonly prefixes = new Set<string>();

  wrap(model: Model): Model {
    return withGenerate(model, async (request, context) => {
      const reply = await model.generate(request, context);
      const { inputTokens = 0, outputTokens = 0 } = reply.usage ?? {};
      this.calls += 1;
      this.inputTokens += inputTokens;
      this.outputTokens += outputTokens;
      this.cachedTokens += inputTokens * this.shareSeen(request);
      return reply;
    });
  }

  /** How much of the request's text an earlier request began with. */
  private shareSeen({ tools, system, messages }: ModelRequest): number {
    const parts = [
      (tools.length > 0 ? JSON.stringify(tools) : "") + system,
      ...messages.map((it) => it.content + ("calls" in it ? JSON.stringify(it.calls) : "")),
    ];
    let [prefix, length, seen] = ["", 0, 0];
    for (const part of parts) {
      prefix = hashOf([prefix, part]);
      length += part.length;
      if (this.prefixes.has(prefix)) seen = length;
      this.prefixes.add(prefix);
    }
    return length && seen / length;
  }
}
