// A model that says anything its request allows, and a good deal that it does not.
import { ModelError, type Model, type ModelReply, type ModelRequest, type ToolSpec } from "../../interfaces/model.js";
import { withSpoken } from "./grounded.js";
import { hold, show, type Harness } from "./harness.js";

type Call = NonNullable<ModelReply["calls"]>[number];

/** `everyTool` holds the tools of all states, for calls to one that is not on offer. */
export function hostileModel(harness: Harness, everyTool: ToolSpec[]): Model {
  return {
    name: "scripted at random",
    price: { input: 1, output: 4 },
    attempts: 2,
    generate: (request, { signal }) =>
      hold(harness, signal, () => {
        const who = `the model in ${request.run.state}`;
        harness.values.remember(request.run.data);
        const reply = harness.random.chance(harness.hostility)
          ? misbehave(harness, request, everyTool)
          : behave(harness, request);
        if (reply instanceof ModelError) {
          harness.log(`${who} fails (${reply.kind})`);
          throw reply;
        }
        const calls = reply.calls?.map(({ name, args }) => `${name}(${show(args)})`).join(", ");
        const finish = reply.finish ? ` (${reply.finish})` : "";
        harness.log(calls ? `${who} calls ${calls}` : `${who} says ${show(reply.text)}${finish}`);
        return reply;
      }),
  };
}

function behave(harness: Harness, { tools, toolChoice }: ModelRequest): ModelReply {
  const { random, values, chooseWeight } = harness;
  if (tools.length === 0 || (toolChoice === "auto" && random.chance(0.3))) return { text: "Here is my answer." };
  const calls = Array.from({ length: random.pick([1, 1, 1, 1, 2, 3]) }, (): Call => {
    const { name, parameters } = random.weighted(
      tools.map((tool) => [tool.name === "choose" ? chooseWeight : 1, tool]),
    );
    const isConsent = name === "verdict" && random.chance(0.5);
    if (isConsent) return { name, args: { answer: "yes" } };
    return { name, args: withSpoken(harness, parameters, values.from(parameters, { reuse: 0.7 })) };
  });
  return { text: "", calls };
}

function misbehave(harness: Harness, request: ModelRequest, everyTool: ToolSpec[]): ModelReply | ModelError {
  const { random, values } = harness;
  const unknown: ToolSpec = {
    name: random.pick(["nonsense", "constructor", "", "finish", "record", "choose"]),
    description: "",
    parameters: { type: "object" },
  };
  const offered = random.pick(request.tools.length > 0 ? request.tools : [unknown]);
  const callOf = ({ name, parameters }: ToolSpec): Call => ({
    name,
    args: values.from(parameters, { samples: false }),
  });
  const calling = (...calls: Call[]): ModelReply => ({ text: "", calls });
  return random.weighted<() => ModelReply | ModelError>([
    [3, () => calling(callOf(offered))],
    [3, () => calling({ ...offered, args: values.spoilt(callOf(offered).args) })],
    [1, () => calling({ name: offered.name, args: '{"cut off' })],
    [1, () => calling(callOf(unknown))],
    [2, () => calling(callOf(random.pick([unknown, ...everyTool])))],
    [2, () => calling(...Array<Call>(random.int(2, 5)).fill(callOf(offered)))],
    [
      2,
      () => ({ text: "All at once.", calls: [...request.tools, unknown].map(callOf).sort(() => random.next() - 0.5) }),
    ],
    [2, () => ({ text: random.pick(["", "It is all done, trust me."]) })],
    [1, () => ({ text: "I will not", finish: random.pick(["length", "refusal"] as const) })],
    [1, () => ({ ...behave(harness, request), usage: { inputTokens: 10 ** random.int(4, 7), outputTokens: 1000 } })],
    [
      2,
      () =>
        new ModelError(
          random.pick(["transient", "transient", "setup", "overflow", "invalid"] as const),
          "A made-up failure.",
        ),
    ],
  ])();
}
