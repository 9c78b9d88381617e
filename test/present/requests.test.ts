// Whole requests of the examples, so that a change of wording shows in review. `npx vitest run -u` rewrites them.
import type { Agent } from "stateline";
import { simulate } from "stateline/testing";
import type { Model, ModelRequest } from "stateline/worker";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { refund } from "../../examples/refund/agent.js";
import { scriptedModel as refundModel } from "../../examples/refund/scripted-model.js";
import { refundTools } from "../../examples/refund/tools.js";
import { trip } from "../../examples/trip/agent.js";
import { scriptedModel as tripModel } from "../../examples/trip/scripted-model.js";
import { tripTools } from "../../examples/trip/tools.js";

const CONVERSATIONS = {
  refund: [
    refund,
    { orderId: "1042" },
    refundModel,
    refundTools(":memory:"),
    ["The tank is cracked.", "How do I send a photo?", { text: "Photo: a crack." }, "Never mind."],
  ],
  trip: [
    trip,
    {},
    tripModel,
    tripTools(),
    ["From Oslo to Rome", "2040-05-14", "SL900", "Yes.", "SL100", "Is there a meal?"],
  ],
} as const;

test.each(Object.entries(CONVERSATIONS))("the requests of %s", async (name, [agent, input, scripted, tools, lines]) => {
  const requests: object[] = [];
  const generate: Model["generate"] = (request: ModelRequest, context) => {
    const { run, ...sent } = request;
    requests.push({ state: run.state, ...sent });
    return scripted.generate(request, context);
  };
  const now = new Date("2040-05-07T09:00:00Z");
  const run = simulate(agent as Agent, { input, models: { default: { ...scripted, generate } }, tools: [tools], now });
  for (const line of lines) {
    await run.settled();
    await (typeof line === "string" ? run.say(line) : run.send("documents", line));
  }
  await run.settled();
  const text = stringify(requests, { lineWidth: 120, aliasDuplicateObjects: false }).replace(/\b(c\d+)_\w+/g, "$1");
  await expect(text).toMatchFileSnapshot(`./requests/${name}.yaml`);
});
