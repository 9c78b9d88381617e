// A run's conversation, with its moves in between.
import type { ReactNode } from "react";
import { parentOf } from "../../../machine/format/child-id.js";
import type { TraceEvent } from "../../../client.js";
import type { DELIVERED, UNDELIVERED } from "../../../machine/definition/events.js";
import type { Undelivered } from "../../../machine/definition/types/contract.js";
import { hasEnded } from "../../../machine/view/phase.js";
import { standingNote } from "../../../present/waits.js";
import { call, useLoaded } from "./api.js";
import { useAttempt } from "./attempt.js";
import { Composer, useOutgoing } from "./composer.js";
import { RunLink } from "./links.js";
import { type LiveRun } from "./live.js";
import { Files, Hint, Json, Problem } from "./parts.js";
import { Troubles } from "./troubles.js";
import { Waits } from "./waits.js";

/** A copy that the compiler checks, since the page must not load the events' schemas. */
const OF_DELIVERY: [typeof UNDELIVERED, typeof DELIVERED] = ["$undelivered", "$delivered"];

export function Chat({ run }: { run: LiveRun }): ReactNode {
  const { status, events, draft, progress } = run;
  const { send, unsent } = useOutgoing(run);
  const { error, attempt } = useAttempt();
  const isFork = events.some((it) => it.type === "entered" && it.via === "fork");
  const { value: origin } = useLoaded(async () => (isFork ? call("origin", { run: status.id }) : undefined), [isFork]);
  const parent = parentOf(status.id);
  const undelivered = undeliveredOf(events);
  return (
    <>
      <div className="scroller" tabIndex={0}>
        <div className="log" role="log" aria-label="Conversation">
          {parent && !isFork && (
            <p className="move">
              a child of <RunLink id={parent} />
            </p>
          )}
          {origin?.events.map((event, index) => (
            <Line key={index} event={event} />
          ))}
          {origin && (
            <p className="move origin">
              the above is from the original, <RunLink id={origin.run} />
            </p>
          )}
          {events.map((event) => (
            <Line key={event.seq} event={event} undelivered={undelivered.get(event.seq)} />
          ))}
          {unsent}
          {progress.map(({ call, tool, text, fraction }) => (
            <p key={call} className="move" aria-live="off">
              <progress aria-label={tool} value={fraction} /> <strong>{tool}</strong> {text}
            </p>
          ))}
          {!status.settled && <div className="bubble draft">{draft || "…"}</div>}
          {status.inbox && <Hint>Not taken yet: {status.inbox.items.map(({ name }) => name).join(", ")}</Hint>}
          <Troubles run={run} />
          <Waits status={status} onReply={send} />
          <Problem>{error}</Problem>
          {hasEnded(status) && (
            <section className="card">
              <h3>The run has {status.phase === "cancelled" ? "been cancelled" : status.phase}</h3>
              {status.reason && <p>{status.reason}</p>}
              {status.output !== undefined && <Json value={status.output} />}
            </section>
          )}
        </div>
      </div>
      {!hasEnded(status) && (
        <Composer as="say" onSend={send}>
          {status.phase === "thinking" && (
            <button
              type="button"
              onClick={() => attempt(() => call("act", { run: status.id, action: { do: "stop" } }))}
            >
              Stop
            </button>
          )}
        </Composer>
      )}
    </>
  );
}

function isOfDelivery(event: TraceEvent): boolean {
  return event.type === "event" && OF_DELIVERY.some((name) => name === event.name);
}

/** By the `seq` of the reply. */
function undeliveredOf(events: TraceEvent[]): Map<number, Undelivered> {
  const found = new Map<number, Undelivered>();
  for (const event of events) {
    if (event.type !== "event" || !isOfDelivery(event)) continue;
    const payload = event.payload as Undelivered;
    if (event.name === OF_DELIVERY[0]) found.set(payload.seq, payload);
    else found.delete(payload.seq);
  }
  return found;
}

function Line({ event, undelivered }: { event: TraceEvent; undelivered?: Undelivered }): ReactNode {
  switch (event.type) {
    case "message":
    case "reply":
      return (
        <div className={`bubble ${event.type}`}>
          {event.type === "reply" && event.by && <small>{event.by}, as staff</small>}
          <Files files={event.files} />
          {event.text}
          {undelivered && (
            <small className="undelivered">
              Not delivered{undelivered.retrying && " yet"}: {undelivered.reason}
            </small>
          )}
        </div>
      );
    case "entered":
      return (
        <p className="move">
          {event.via === "fork" ? `forked at step ${event.step}, in` : "→"} <strong>{event.state}</strong>
          {event.via === "reconsider" && ", to be decided again"}
        </p>
      );
    case "held":
      return (
        <p className="move warning">
          <strong>{event.held.write}</strong> was held: {event.held.message}
        </p>
      );
    case "standing":
      return <p className="move">{standingNote(event)}</p>;
    case "event":
      return (
        !isOfDelivery(event) && (
          <p className="move">
            event <strong>{event.name}</strong>
          </p>
        )
      );
    case "intervention":
      return (
        <p className="move">
          {event.action}
          {event.by && `, by ${event.by}`}
        </p>
      );
    case "child":
      return (
        <p className="move">
          child <RunLink id={event.run} /> ({event.agent}) {event.outcome ?? "started"}
        </p>
      );
    case "error":
      return <p className="move failed">{event.error.message}</p>;
    default:
      return null;
  }
}
