// A `model` state is a tool loop with its own prompt and tools.
import { z } from "zod";
import { isRecord } from "../../../util/json.js";
import { quote, withDetail } from "../../../util/text.js";
import type { Checker } from "../check/checker.js";
import { checkGrounding } from "../check/grounding.js";
import { byForm, OPTION, options, orFunction, stateOptions, WAITING_OPTIONS } from "../check/options.js";
import { warning } from "../check/problem.js";
import { fixed, type BaseDef, type ChoiceDef, type Fn, type TextDef } from "../definition.js";
import { TIME_ZONE } from "../region.js";
import type { Schema } from "../types/contract.js";
import type { StateKind } from "./kind.js";

export interface ModelDef extends BaseDef {
  kind: "model";
  prompt: TextDef;
  model?: TextDef;
  tools?: readonly string[];
  offer?: Fn;
  show?: readonly string[];
  context?: "shared" | "scratch" | "fresh";
  chat?: true | "first";
  output?: Schema;
  collect?: readonly string[];
  grounded?: Record<string, true | GroundingDef>;
  verify?: Fn;
  repairs?: number;
  until?: Fn;
  maxCalls?: number;
  onTool?: Record<string, Fn>;
  choose?: readonly ChoiceDef[];
}

export interface GroundingDef {
  among?: Fn;
  timeZone?: TextDef;
  past?: boolean;
}

export const model: StateKind<ModelDef> = {
  options: modelOptions,
  routes: ({ choose }) => ({ choose }),
  uses: ({ tools, model = "default", output }) => ({ tools, model: fixed(model), schemas: output && { output } }),
  check,
  describe: ({ chat, tools = [] }) =>
    withDetail(chat ? "model (chat)" : "model", tools.length > 3 ? `${tools.length} tools` : tools.join(", ")),
  shape: "rounded",
  mayStayForEver: ({ chat, next }) => Boolean(chat) && !next,
  awaits: ({ chat }) => (chat ? ["message"] : []),
  isChat: ({ chat }) => Boolean(chat),
  collects: ({ collect = [] }) => collect,
  // A chat's `timeout` counts each wait for the user, and nothing else.
  isTimed: ({ chat }, { stage }) => !chat || stage === "listening",
  hasOwnThread: ({ context }) => context === "fresh",
  mayClear: ({ onTool, collect }, field) => Boolean(onTool ?? collect?.includes(field)),
};

function modelOptions(): z.ZodType {
  const { fn, key, names, count, text, schema, route, choose } = OPTION;
  const grounding = byForm((value) =>
    isRecord(value) ? options({}, { among: fn, timeZone: orFunction(TIME_ZONE), past: z.boolean() }) : z.literal(true),
  );
  return stateOptions(
    { prompt: text },
    {
      ...WAITING_OPTIONS,
      update: fn,
      model: key,
      tools: names,
      offer: fn,
      show: names,
      context: z.enum(["shared", "scratch", "fresh"]),
      chat: z.literal([true, "first"]),
      output: schema,
      collect: names.min(1),
      grounded: z.record(z.string(), grounding),
      verify: fn,
      repairs: z.int().min(0),
      until: fn,
      maxCalls: count,
      onTool: z.record(z.string(), fn),
      choose,
      next: route,
    },
  );
}

function check(state: ModelDef, checker: Checker, place: string): void {
  const { output, collect, until, maxCalls, chat, choose, next, tools = [] } = state;
  checker.expect("field", `${place}.show`, state.show);
  checker.expect("field", `${place}.collect`, collect);
  for (const tool of Object.keys(state.onTool ?? {}).filter((tool) => !tools.includes(tool))) {
    checker.report(
      "unknown-tool",
      `${place}.onTool names ${quote(tool)}, which the state does not offer. Add it to \`tools\`, or remove it.`,
    );
  }
  if (state.offer && tools.length === 0)
    checker.report(
      "unknown-tool",
      `${place}.offer has nothing to pick from. List all that it may return in \`tools\`.`,
    );
  if (output && collect)
    checker.report("conflicting-options", `${place} has both \`output\` and \`collect\`. Keep one.`);
  const ends = Boolean(output ?? collect ?? until ?? maxCalls);
  if (next === undefined && (ends || !(chat ?? choose))) {
    checker.report("missing-next", `${place} can finish but has nowhere to go. Give it a \`next\`.`);
  }
  if (next !== undefined && chat && !ends) {
    checker.report(
      "unused-next",
      `${place} is a chat that nothing ends, so its \`next\` is never taken. Add \`output\`, \`collect\` or \`until\`, or remove \`next\`.`,
      warning,
    );
  }
  checkGrounding(state, checker, place);
}
