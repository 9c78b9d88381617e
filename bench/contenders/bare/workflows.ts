// The floor and the hand-written loop. Their activities have the options that Stateline gives its own.
import {
  condition,
  defineQuery,
  defineUpdate,
  proxyActivities,
  setHandler,
  type ActivityOptions,
} from "@temporalio/workflow";
import { OPENING } from "../../model/tool.js";
import type { Activities, Message } from "./activities.js";

// These are like Stateline's. An import from src/ would be evaluated for each run, and slow the floor.
const MODEL_RETRY = { initialInterval: 500, backoffCoefficient: 2, maximumInterval: 30_000, maximumAttempts: 100 };
const TOOL_RETRY = { initialInterval: 200, backoffCoefficient: 3, maximumInterval: 60_000 };

const SHARED: ActivityOptions = { heartbeatTimeout: "10s", cancellationType: "WAIT_CANCELLATION_COMPLETED" };
const model = proxyActivities<Activities>({
  ...SHARED,
  summary: "reading: think",
  startToCloseTimeout: "1h",
  retry: MODEL_RETRY,
});
const tools = proxyActivities<Activities>({
  ...SHARED,
  summary: "reading: read",
  startToCloseTimeout: "10m",
  retry: { ...TOOL_RETRY, maximumAttempts: 5 },
});

/** Its transcript is in the memory of the one worker, so it would not survive a crash. */
export async function floor(task: string, needsApproval: boolean): Promise<string> {
  let answer = await model.thinkFromMemory(task);
  while (answer === null) {
    await tools.readIntoMemory();
    answer = await model.thinkFromMemory();
  }
  if (needsApproval) await approval();
  return answer;
}

export async function loop(task: string, needsApproval: boolean): Promise<string> {
  const messages: Message[] = [
    { role: "system", content: task },
    { role: "user", content: OPENING },
  ];
  for (;;) {
    const reply = await model.think(messages);
    messages.push(reply);
    if (!reply.tool_calls) break;
    for (const call of reply.tool_calls) messages.push(await tools.read(call));
  }
  if (needsApproval) await approval();
  return messages.at(-1)!.content as string;
}

/** Each update awaits one activity, which is given the whole conversation. */
export async function chat(task: string): Promise<void> {
  const messages: Message[] = [{ role: "system", content: task }];
  setHandler(defineUpdate<string, [string]>("ask"), async (content) => {
    messages.push({ role: "user", content });
    messages.push(await model.think(messages));
    return messages.at(-1)!.content as string;
  });
  await condition(() => false);
}

async function approval(): Promise<void> {
  let approved = false;
  setHandler(defineUpdate("approve"), () => void (approved = true));
  setHandler(defineQuery<boolean>("waiting"), () => true);
  await condition(() => approved, "2d");
}
