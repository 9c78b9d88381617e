// A model's request in a terminal. Everything returned is safe to print.
import type { PastRequest } from "../../client/past-requests.js";
import { colors } from "../output.js";
import { block, count, json, line } from "../text.js";

type Message = PastRequest["request"]["messages"][number];

/** It leaves out the messages that `earlier` began with too. */
export function describeRequest(call: PastRequest, earlier: PastRequest | undefined): string {
  const { step, state, model = "no answer", request, compacted, reply } = call;
  const { dim, bold, cyan } = colors;
  const differs = request.messages.findIndex(
    (message, index) => json(message) !== json(earlier?.request.messages[index]),
  );
  const same = differs < 0 ? request.messages.length : differs;
  const tools = request.tools.map(({ name }) => line(name)).join(", ");
  const lines = [
    cyan(`Step ${step}: ${bold(line(state))} (${line(model)})`),
    `${dim("system:")} ${block(request.system)}`,
    tools && `${dim("tools:")} ${tools}${request.toolChoice === "required" ? dim(" (a call is required)") : ""}`,
    compacted && dim(`The model had an outline in place of the oldest ${count(compacted, "message")}.`),
    same > 0 && dim(`… ${count(same, "message")} as in step ${earlier?.step}`),
    ...request.messages.slice(same).flatMap(describeMessage),
    reply !== undefined && `${colors.green("→ replied:")} ${block(reply)}`,
  ];
  return lines.filter(Boolean).join("\n");
}

function describeMessage(message: Message): string[] {
  const { blue, dim, green, red, yellow } = colors;
  const content = block(message.content);
  if (message.role === "user") return [`${message.note ? dim("note:") : blue("user:")} ${content}`];
  if (message.role === "tool")
    return [`${(message.isError ? red : yellow)(`result of ${line(message.name)}:`)} ${content}`];
  return [
    content && `${green("assistant:")} ${content}`,
    ...(message.calls ?? []).map(({ name, args }) => `${green("assistant calls")} ${line(name)} ${line(args)}`),
  ];
}
