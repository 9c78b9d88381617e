// The moves of models and tools: each way in which a call under way can go on.
import { CITATIONS } from "../../../interfaces/built-ins.js";
import type { ModelRequest, ToolSpec } from "../../../interfaces/model.js";
import { toolOf, type Definition } from "../../../machine/definition/definition.js";
import { parse } from "../../../machine/definition/schema.js";
import type { Schema } from "../../../machine/definition/types/contract.js";
import type { ModelOutcome, ToolOutcome } from "../../../machine/format/events.js";
import { isRecord, mapValues, own, type Fields } from "../../../util/json.js";
import type { Board, ModelCall, Move, ToolCall } from "./board.js";
import { validVariantsOf, variantsOf, type Samples } from "./variants.js";

const USAGE = { modelCalls: 1, inputTokens: 0, outputTokens: 0, dollars: 0 };
const REFUSAL = "A made-up refusal.";

export function answerWith(reply: string | { name: string; args: unknown }[]): ModelOutcome {
  const answer = { model: "scripted", ...(typeof reply === "string" ? { text: reply } : { text: "", calls: reply }) };
  return { answer, usage: USAGE, attempts: 1, ms: 0 };
}

export class Answers {
  private readonly results = new Map<Schema, unknown[]>();
  private readonly outcomes = new WeakMap<ModelCall, ModelOutcome[]>();

  constructor(private readonly samples: Samples) {}

  /** A plain answer, one call to each tool on offer with each variant of its arguments, and a failure. */
  ofModel(call: ModelCall): Move[] {
    const { request } = call;
    let outcomes = this.outcomes.get(call);
    if (!outcomes) {
      const calls = request.tools.flatMap((tool) =>
        this.argumentsFor(tool, request).map((args) => [{ name: tool.name, args }]),
      );
      const replies = request.toolChoice === "auto" ? ["Here is my answer.", ...calls] : calls;
      this.outcomes.set(call, (outcomes = [...replies.map(answerWith), { failed: "A made-up failure." }]));
    }
    return outcomes.map((outcome) => ({ type: "answer", call, outcome }));
  }

  ofTool(board: Board, call: ToolCall): Move[] {
    if (call.stage === "queued") return [{ type: "begin", call }];
    return this.endsOf(board.machineOf(call.run), call).map((outcome) => ({ type: "end", call, outcome }));
  }

  resultsOf(machine: Definition, name: string): unknown[] {
    const { output } = toolOf(machine, name)!;
    if (!this.results.has(output))
      this.results.set(output, validVariantsOf(output, this.samples, `the result of ${name}`));
    return this.results.get(output)!;
  }

  private endsOf(machine: Definition, { tool, args, effect, attempts, stage }: ToolCall): ToolOutcome[] {
    if (stage === "withdrawn") return [{ aborted: true, attempts: 0 }];
    if (Object.values(machine.guardrails ?? {}).includes(tool)) {
      const verdicts = [args, { refuse: REFUSAL }].filter(
        (it) => !parse(toolOf(machine, tool)!.output, it, "").problem,
      );
      if (verdicts.length > 0) return verdicts.map((result) => ({ result, attempts: 1 }));
    }
    return [
      ...this.resultsOf(machine, tool).map((result) => ({ result, attempts: 1 })),
      { error: REFUSAL, attempts: 1 },
      ...(effect === "read" ? [] : [{ unknown: "its worker stopped while it ran.", attempts }]),
      ...(effect === "idempotent" && attempts > 1 ? [{ error: REFUSAL, attempts: 2 }] : []),
    ];
  }

  /** With no samples, a field has the value that the model sees in the data, and a grounded text the user's last words. */
  private argumentsFor({ name, parameters }: ToolSpec, { messages, run }: ModelRequest): unknown[] {
    const { [CITATIONS]: citations, ...properties } = isRecord(parameters.properties) ? parameters.properties : {};
    const said = messages.findLast((it) => it.role === "user" && !it.note)?.content;
    const grounded = Object.keys(properties).filter((it) =>
      String((properties[it] as Fields).$comment).startsWith("grounded"),
    );
    const known = Object.keys(properties).flatMap((field): [string, unknown[]][] => {
      const { type, enum: members } = properties[field] as Fields;
      const value = grounded.includes(field) && type === "string" ? said : own(run.data, field);
      return value === undefined || members || type === "boolean" ? [] : [[field, [value]]];
    });
    const samples = name === "choose" ? { reason: ["Asked for."] } : { ...Object.fromEntries(known), ...this.samples };
    const isQuestion = name === "verdict" || name === "objection";
    return variantsOf({ ...parameters, properties }, isQuestion ? {} : samples, `the arguments of ${name}`).map(
      (args) => {
        const cited = Object.fromEntries(grounded.map((field) => [field, (args as Fields)[field]]));
        return citations ? { ...(args as Fields), [CITATIONS]: mapValues(cited, String) } : args;
      },
    );
  }
}
