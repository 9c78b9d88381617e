// A run's steps: each state that it entered, and each call to a model.
import { useState, type ReactNode } from "react";
import type { TraceEvent } from "../../../client.js";
import type { StepDetail } from "../step.js";
import { call, useLoaded } from "./api.js";
import { AskAgain } from "./ask-again.js";
import { moveByArrows } from "./habits.js";
import { linkTo } from "./links.js";
import type { LiveRun } from "./live.js";
import { cost, Dialog, duration, Hint, Json, Problem } from "./parts.js";
import { SaveCase } from "./save-case.js";

interface Step {
  head: Extract<TraceEvent, { step: number }>;
  /** Its calls, and what else happened from it until the next. */
  events: TraceEvent[];
  ms?: number;
}

/** `calls` has the step of each call. */
function stepsOf(events: TraceEvent[], calls: Record<string, number> = {}): Step[] {
  const steps: Step[] = [];
  let visit: Step | undefined;
  for (const event of events) {
    if (visit && (event.type === "entered" || event.type === "ended"))
      visit.ms = Date.parse(event.at) - Date.parse(visit.head.at);
    if (event.type === "model") steps.push({ head: event, events: [], ms: event.ms });
    else if (event.type === "entered") steps.push((visit = { head: event, events: [] }));
    else if (event.type === "call") steps.findLast(({ head }) => head.step === calls[event.call])?.events.push(event);
    else steps.at(-1)?.events.push(event);
  }
  return steps;
}

export function Steps({ run }: { run: LiveRun }): ReactNode {
  const [open, setOpen] = useState<number>();
  const [isSaving, setSaving] = useState(false);
  const lastCall = run.events.findLast(({ type }) => type === "call")?.seq;
  const { value: calls } = useLoaded(() => call("calls", { run: run.status.id }), [lastCall]);
  const neverRan = new Set(run.events.flatMap((it) => (it.type === "result" && it.attempts === 0 ? [it.call] : [])));
  return (
    <section className="panel steps" aria-label="Steps">
      <header className="title">
        <h2>Steps</h2>
        <span className="hint">{cost(run.status.usage)}</span>
        <button onClick={() => setSaving(true)}>Save as case</button>
      </header>
      {isSaving && <SaveCase status={run.status} onClose={() => setSaving(false)} />}
      <ol onKeyDown={moveByArrows}>
        {stepsOf(run.events, calls).map((step, index) => {
          const { head, events, ms } = step;
          const tools = events.flatMap((event) =>
            event.type === "call" && !neverRan.has(event.call) ? [event.tool] : [],
          );
          return (
            <li key={head.seq}>
              <button
                className="row"
                tabIndex={index === 0 || open === head.seq ? 0 : -1}
                aria-expanded={open === head.seq}
                onClick={() => setOpen(open === head.seq ? undefined : head.seq)}
              >
                <span className="number">{head.step}</span>
                {head.type === "entered" ? (
                  <strong>→ {head.state}</strong>
                ) : (
                  <span className="call">model {head.model}</span>
                )}
                <span className="hint">
                  {[head.type === "entered" ? head.via : cost(head.usage), ...confidenceOf(head), ...tools].join(" · ")}
                </span>
                <span className="time">
                  {ms !== undefined && `${duration(ms)}${head.type === "entered" ? " in this state" : ""}`}
                </span>
              </button>
              {open === head.seq && <Detail id={run.status.id} step={step} all={run.events} />}
            </li>
          );
        })}
      </ol>
    </section>
  );
}

function confidenceOf(head: Step["head"]): string[] {
  return head.type === "model" && head.confidence !== undefined ? [`confidence ${head.confidence.toFixed(2)}`] : [];
}

function Detail({ id, step: { head, events }, all }: { id: string; step: Step; all: TraceEvent[] }): ReactNode {
  const { value, error } = useLoaded(() => call("step", { run: id, step: head.step }), [all.length]);
  const [dialog, setDialog] = useState<"fork" | "ask">();
  const onClose = (): void => setDialog(undefined);
  if (!value) return error ? <Problem>{error}</Problem> : <Hint>Loading…</Hint>;
  return (
    <div className="detail">
      <h3>Data</h3>
      {value.changes.length === 0 && <Hint>Nothing changed.</Hint>}
      {value.changes.map(({ field, before, after, cause }, index) => (
        <div className="change" key={index}>
          <div>
            <code>{field}</code>
            {cause && <Hint>on {cause}</Hint>}
          </div>
          <div>
            {before !== undefined && (
              <del>
                <Json value={before} />
              </del>
            )}
            {after !== undefined && (
              <ins>
                <Json value={after} />
              </ins>
            )}
          </div>
        </div>
      ))}
      <Exchange {...value} />
      {events.map((event) => (
        <Happened key={event.seq} event={event} events={all} />
      ))}
      <div className="buttons">
        {head.type === "model" && value.call && <button onClick={() => setDialog("ask")}>Ask again</button>}
        <button onClick={() => setDialog("fork")}>Fork from here</button>
      </div>
      {dialog === "fork" && <Fork id={id} step={head.step} onClose={onClose} />}
      {dialog === "ask" && value.call && (
        <AskAgain run={id} step={head.step} prompt={value.call.prompt} onClose={onClose} />
      )}
    </div>
  );
}

function Exchange({ call: past, answer }: StepDetail): ReactNode {
  if (!past) return null;
  const { system, messages, tools } = past.request;
  return (
    <>
      <details>
        <summary>
          Request: {messages.length} messages, {tools.length} tools
        </summary>
        {past.compacted && <Hint>The model had an outline in place of the oldest {past.compacted} messages.</Hint>}
        <h4>system</h4>
        <pre>{system}</pre>
        {messages.map(({ role, content, ...rest }, index) => (
          <div key={index}>
            <h4>{role}</h4>
            {content && <pre>{content}</pre>}
            {Object.keys(rest).length > 0 && <Json value={rest} />}
          </div>
        ))}
        <h4>tools, {past.request.toolChoice}</h4>
        <Json value={tools} />
      </details>
      <h3>Reply</h3>
      {answer?.text && <pre>{answer.text}</pre>}
      {answer?.calls?.length ? <Json value={answer.calls} /> : null}
      {answer?.finish && <Hint>It ended by: {answer.finish}</Hint>}
    </>
  );
}

function Happened({ event, events }: { event: TraceEvent; events: TraceEvent[] }): ReactNode {
  if (event.type === "ignored" || event.type === "ungrounded") return <Hint>{event.reason}</Hint>;
  if (event.type === "held") return <Hint>{`${event.held.write} was held: ${event.held.message}`}</Hint>;
  if (event.type !== "call") return null;
  const end = events.find((it) => it.type === "result" && it.call === event.call);
  const result = end?.type === "result" ? end : undefined;
  return (
    <>
      <h3>
        Call to {event.tool}{" "}
        <small>{result ? duration(Date.parse(result.at) - Date.parse(event.at)) : "under way"}</small>
      </h3>
      <Json value={{ args: event.args, result: result?.result, error: result?.error?.message }} />
    </>
  );
}

function Fork({ id, step, onClose }: { id: string; step: number; onClose(): void }): ReactNode {
  const { value: plan, error } = useLoaded(() => call("fork", { run: id, step, dryRun: true }), []);
  const fork = async (): Promise<unknown> =>
    (location.hash = linkTo((await call("fork", { run: id, step, id: plan?.id, dryRun: false })).id));
  return (
    <Dialog title={`Fork from step ${step}`} submit="Fork" isLoading={!plan} onSubmit={fork} onClose={onClose}>
      <Problem>{error}</Problem>
      {!error && (
        <Hint>{plan ? `A new run begins in ${plan.state}, on the machine as it is saved now.` : "Loading…"}</Hint>
      )}
      {plan && plan.repeats.length > 0 && (
        <Problem>{`It may make these writes again: ${plan.repeats.map(({ tool }) => tool).join(", ")}. It asks first, unless the tool is harmless.`}</Problem>
      )}
    </Dialog>
  );
}
