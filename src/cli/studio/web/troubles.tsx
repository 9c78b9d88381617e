// The cards of what is slow or failing, though the run is not blocked.
import type { ReactNode } from "react";
import type { Retry } from "../../../client/retries.js";
import type { ACTIVITIES } from "../../../machine/format/wire.js";
import { outboxNote } from "../../../present/waits.js";
import type { LiveRun } from "./live.js";
import { clockTime, Hint } from "./parts.js";

/** A copy that the compiler checks, since the page must not load the wire's schemas. */
const TYPES: Pick<typeof ACTIVITIES, "model" | "outbox"> = { model: "stateline.model", outbox: "stateline.outbox" };
/** Every item is in the outbox for a moment. */
const BACKLOG_MS = 2000;

export function Troubles({ run: { status, events, retries } }: { run: LiveRun }): ReactNode {
  const { outbox } = status;
  const ofOutbox = retries.filter(({ activityType }) => activityType === TYPES.outbox);
  const nameOf = ({ activityType, call }: Retry): string =>
    activityType === TYPES.model
      ? "The model"
      : (events.filter((it) => it.type === "call").find((it) => it.call === call)?.tool ?? "A tool");
  return (
    <>
      {retries
        .filter((retry) => !ofOutbox.includes(retry))
        .map((retry) => (
          <section key={retry.call} className="card warning" aria-label="Failing call">
            <h3>{nameOf(retry)} has failed</h3>
            <Failure {...retry} />
          </section>
        ))}
      {outbox && (ofOutbox.length > 0 || Date.now() - Date.parse(outbox.since) > BACKLOG_MS) && (
        <section className="card warning" aria-label="Outbox">
          <h3>The outbox has a backlog</h3>
          <p>{outboxNote(outbox, clockTime)}.</p>
          {ofOutbox.map((retry, index) => (
            <Failure key={index} {...retry} />
          ))}
        </section>
      )}
    </>
  );
}

function Failure({ message, nextAt }: Retry): ReactNode {
  return (
    <>
      <pre>{message}</pre>
      <Hint>{nextAt ? `It is tried again at ${clockTime(nextAt)}.` : "It is being tried again."}</Hint>
    </>
  );
}
