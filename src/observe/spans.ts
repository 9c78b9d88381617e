// A run may wait for months and move between workers, so each span is made whole, once its end is known.
import { ROOT_CONTEXT, SpanKind, SpanStatusCode, trace, TraceFlags, type Attributes } from "@opentelemetry/api";
import { LRUCache } from "lru-cache";
import { clip } from "../util/text.js";
import {
  chatAttributes,
  childSpanIdOf,
  isDropped,
  isShownAnew,
  SCOPE,
  spanIdOf,
  traceIdOf,
  type Listener,
  type Moment,
} from "./moment.js";
import type { TelemetryOptions } from "./options.js";

const MAX_CONTENT = 16_000;
const CALLS_IN_FLIGHT = 2000;

interface Finished {
  name: string;
  id: string;
  parent: string | undefined;
  start: number;
  kind?: SpanKind;
  attributes: Attributes;
  error?: { type: string; message?: string };
}

export function tracer(options: TelemetryOptions): Listener {
  const source = (options.tracerProvider ?? trace.getTracerProvider()).getTracer(SCOPE);
  const args = new LRUCache<string, string>({ max: CALLS_IN_FLIGHT });

  return (moment) => {
    const { self, event } = moment;
    if (event.type === "call" && options.content) args.set(event.call, shown(event.args));
    const traceId = traceIdOf(moment);
    for (const { name, id, parent, start, kind, attributes, error } of finishedBy(moment, options, args)) {
      const context = parent
        ? trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId: parent, traceFlags: TraceFlags.SAMPLED })
        : ROOT_CONTEXT;
      const common = {
        "gen_ai.agent.name": self.agent,
        "gen_ai.conversation.id": self.rootId,
        "stateline.run.id": self.id,
        "stateline.state": event.state,
      };
      const all = { ...common, ...attributes, "error.type": error?.type };
      const span = source.startSpan(name, { kind, startTime: new Date(start), attributes: all }, context);
      // The API has no way to name a span's id, and its children have already been exported with this one as parent.
      if (span.isRecording()) Object.assign(span.spanContext(), { traceId, spanId: id });
      if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: options.content ? error.message : undefined });
      span.end(new Date(event.at));
    }
  };
}

function* finishedBy(
  moment: Moment,
  { content, provider }: TelemetryOptions,
  args: LRUCache<string, string>,
): Iterable<Finished> {
  const { self, event, next, visit, opening, unanswered } = moment;
  const inVisit = spanIdOf(moment, visit?.seq);
  const begun = opening && { id: spanIdOf(moment, opening.seq), parent: inVisit, start: Date.parse(opening.at) };

  if (event.type === "model") {
    const { model, usage, ms, step, attempts } = event;
    const said = content && next?.type === "reply" ? clip(next.text, MAX_CONTENT) : undefined;
    yield {
      name: `chat ${model}`,
      id: spanIdOf(moment, event.seq),
      parent: inVisit,
      start: Math.max(Date.parse(event.at) - ms, visit ? Date.parse(visit.at) : 0),
      kind: SpanKind.CLIENT,
      attributes: {
        ...chatAttributes(model, provider),
        ...(!unanswered && {
          "gen_ai.usage.input_tokens": usage.inputTokens,
          "gen_ai.usage.output_tokens": usage.outputTokens,
        }),
        "gen_ai.output.messages":
          said &&
          JSON.stringify([{ role: "assistant", parts: [{ type: "text", content: said }], finish_reason: "stop" }]),
        "stateline.cost": usage.dollars,
        "stateline.step": step,
        "stateline.attempts": attempts,
      },
      error: unanswered === undefined ? undefined : { type: unanswered },
    };
  } else if (event.type === "held") {
    // No event marks the end of a hold, so its span has no length.
    const { write, reason } = event.held;
    const attributes = { "gen_ai.tool.name": write, "stateline.reason": reason };
    yield {
      name: `held ${write}`,
      id: spanIdOf(moment, event.seq),
      parent: inVisit,
      start: Date.parse(event.at),
      attributes,
    };
  } else if (begun && event.type === "result" && !isDropped(moment)) {
    const { call, attempts, result, error } = event;
    yield {
      ...begun,
      name: `execute_tool ${opening.name}`,
      attributes: {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": opening.name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": call,
        "gen_ai.tool.call.arguments": args.get(call),
        "gen_ai.tool.call.result": content && !error ? shown(result) : undefined,
        "stateline.attempts": attempts,
      },
      error: error && { type: error.kind, message: error.message },
    };
    args.delete(call);
  } else if (begun && event.type === "closed" && !isShownAnew(moment)) {
    const attributes = { "stateline.approval.id": event.approval, "stateline.outcome": event.outcome };
    yield { ...begun, name: `approval ${opening.name}`, attributes };
  } else if (begun && event.type === "child") {
    const attributes = { "stateline.child.id": event.run, "stateline.outcome": event.outcome };
    yield { ...begun, id: childSpanIdOf(event.run), name: `child ${event.agent}`, attributes };
  } else if (begun && (event.type === "entered" || event.type === "ended")) {
    const left = event.type === "entered" && { "stateline.via": event.via, "stateline.next": event.state };
    yield {
      ...begun,
      name: `state ${opening.name}`,
      parent: spanIdOf(moment),
      attributes: { "stateline.state": opening.name, ...left },
      error: opening.error === undefined ? undefined : { type: opening.error },
    };
  }

  if (event.type === "ended") {
    yield {
      name: `invoke_agent ${self.agent}`,
      id: spanIdOf(moment),
      parent: self.parent && childSpanIdOf(self.id),
      start: moment.startedAt,
      attributes: {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": provider,
        "stateline.outcome": event.outcome,
      },
      error: event.outcome === "failed" ? { type: visit?.error ?? "failed" } : undefined,
    };
  }
}

function shown(value: unknown): string {
  return clip(JSON.stringify(value ?? null), MAX_CONTENT);
}
