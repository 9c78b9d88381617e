// The staff's page: their shop's open claims, with those that need them first.
import { useState } from "react";
import type { InboxItem } from "../staff.js";
import { CaseView } from "./case.js";
import { pause, request, useRepeat } from "./http.js";
import { Empty, Problem, Progress } from "./parts.js";

const REFRESH_MS = 2000;

export function Inbox() {
  const [items, setItems] = useState<InboxItem[]>();
  const [open, setOpen] = useState<string>();
  const error = useRepeat(async (signal) => {
    setItems(await request<InboxItem[]>("/api/staff/inbox", { signal }));
    await pause(REFRESH_MS);
    return true;
  }, []);

  const list = (title: string, own: InboxItem[] | undefined, none: string) => (
    <section aria-label={title}>
      <h2>{title}</h2>
      {!own?.length && <p className="muted">{own ? none : "Loading…"}</p>}
      {own?.map(({ id, user, state, startedAt, unread, waiting }) => (
        <button key={id} className="item" aria-current={id === open} onClick={() => setOpen(id)}>
          <strong>{user}</strong>
          <small>{new Date(startedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}</small>
          <span>
            {waiting === "blocked" ? <span className="badge failed">Blocked</span> : <Progress state={state} />}{" "}
            {unread > 0 && <span className="badge unread">{unread} unread</span>}
          </span>
        </button>
      ))}
    </section>
  );

  return (
    <div className="desk">
      <nav aria-label="Inbox">
        <Problem text={error} />
        {list(
          "Needs you",
          items?.filter(({ waiting }) => waiting),
          "Nothing needs you now.",
        )}
        {list(
          "With the assistant",
          items?.filter(({ waiting }) => !waiting),
          "No other claims are open.",
        )}
      </nav>
      {open ? (
        <CaseView key={open} id={open} />
      ) : (
        <main>
          <Empty>Choose a claim.</Empty>
        </main>
      )}
    </div>
  );
}
