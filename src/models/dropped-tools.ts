// Notices a server that answers with status 200 and never shows the model its tools, as llama.cpp does where the
// model's chat template has no place for them. It judges by the replies alone, and sends nothing of its own.
import { callableIn, type ModelReply, type ModelRequest } from "../interfaces/model.js";

/** Text takes a token for about four bytes. Few tokenizers get past five, and none to eight. */
const BYTES_PER_TOKEN = { likely: 5, possible: 8 };
/** Where usage tells nothing, this many plain answers with no call ever are suspicious. */
const PLAIN_ANSWERS = 4;

/** Returns a function that hears each reply, and warns at most once. */
export function watchForDroppedTools(name: string): (request: ModelRequest, reply: ModelReply) => void {
  let isSettled = false;
  let plainAnswers = 0;

  function evidence({ system, messages, tools, toolChoice }: ModelRequest, tokens = 0): string | undefined {
    const text = Buffer.byteLength(system + messages.map(({ content }) => content).join(""));
    const all = text + Buffer.byteLength(JSON.stringify(tools));
    if (tokens >= text / BYTES_PER_TOKEN.possible) {
      if (tokens < all / BYTES_PER_TOKEN.likely && all > text * 1.25)
        return `it counted ${tokens} tokens in a request, too few to hold them`;
    } else if (++plainAnswers >= PLAIN_ANSWERS) return `it has answered ${plainAnswers} times and called none`;
    return toolChoice === "required" ? "it answered in words where a call was required" : undefined;
  }

  return (request, { calls = [], finish, usage }) => {
    isSettled ||= calls.length > 0;
    if (isSettled || (callableIn(request.messages) ?? request.tools).length === 0 || finish !== "stop") return;
    const found = evidence(request, usage?.inputTokens);
    if (!found) return;
    isSettled = true;
    process.emitWarning(
      `The server of ${name} seems to drop the tools that it is sent: ${found}. ` +
        'If the model cannot call tools, wrap it: constrained(openai({ … })), from "stateline/worker".',
      { code: "STATELINE_TOOLS_DROPPED" },
    );
  };
}
