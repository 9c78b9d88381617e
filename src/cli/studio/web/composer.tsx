// A box to write in, and the messages that are on their way.
import { useEffect, useReducer, useState, type FormEvent, type ReactNode } from "react";
import { Outbox, type Outgoing } from "../../../react/outbox.js";
import { call, readFile, Unanswered } from "./api.js";
import type { LiveRun } from "./live.js";
import { Problem } from "./parts.js";

export interface Written {
  /** As the user, or as staff. */
  do: "say" | "reply";
  text: string;
  files: File[];
}

/** `after` is the run's latest event when it was written. */
type Message = Written & { after: number };

/** `send` takes a message at once. `unsent` shows it until the run's trace does. */
export function useOutgoing({ status, events }: LiveRun): { send(written: Written): void; unsent: ReactNode } {
  const [, render] = useReducer((count: number) => count + 1, 0);
  const [outbox] = useState(() => {
    const deliver = async ({ do: kind, text, files }: Message, id: string): Promise<void> =>
      call("act", { run: status.id, action: { do: kind, id, text, files: await Promise.all(files.map(readFile)) } });
    return new Outbox(deliver, (error) => error instanceof Unanswered, render);
  });
  const send = (written: Written): void => outbox.add(crypto.randomUUID(), { ...written, after: status.seq });

  // The trace has no id of a reply, nor of a message that a guardrail has yet to pass.
  const hasArrived = ({ id, delivery, value }: Outgoing<Message>): boolean =>
    (delivery === "sent" && status.seq > value.after) || events.some((it) => it.type === "message" && it.id === id);
  useEffect(() => outbox.remove(hasArrived));
  const unsent = outbox.items
    .filter((item) => !hasArrived(item))
    .map(({ id, value, delivery, error, isInDoubt }) => (
      <div key={id} className={`outgoing ${value.do}`} role="group" aria-label="On its way">
        <div className={`bubble ${value.do === "say" ? "message" : "reply"}`}>
          {[value.text, ...value.files.map(({ name }) => name)].filter(Boolean).join("\n")}
        </div>
        {delivery !== "failed" ? (
          <small>{delivery === "sent" ? "Sent" : "Sending…"}</small>
        ) : (
          <>
            <Problem>{`${isInDoubt ? "This may not have arrived." : "Not sent."} ${(error as Error).message}`}</Problem>
            <div className="buttons">
              <button onClick={() => outbox.retry(id)}>Send again</button>
              {!isInDoubt && <button onClick={() => outbox.remove((it) => it.id === id)}>Discard</button>}
            </div>
          </>
        )}
      </div>
    ));
  return { send, unsent };
}

interface Props {
  as: Written["do"];
  onSend(written: Written): void;
  /** They stand before the button that sends, so that it never moves. */
  children?: ReactNode;
}

export function Composer({ as, onSend, children }: Props): ReactNode {
  function submit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [text, files] = [String(form.get("text")), (form.getAll("files") as File[]).filter(({ name }) => name)];
    if (text.trim() === "" && files.length === 0) return;
    event.currentTarget.reset();
    onSend({ do: as, text, files });
  }
  const isUser = as === "say";
  return (
    <form className="composer" onSubmit={submit}>
      <div className="buttons">
        <input
          name="text"
          aria-label={isUser ? "Message" : "Reply as staff"}
          placeholder={isUser ? "Write as the user" : "Write as staff"}
          autoComplete="off"
          autoFocus={isUser}
        />
        {children}
        <button className="primary">{isUser ? "Send" : "Reply"}</button>
      </div>
      {isUser && <input name="files" type="file" multiple aria-label="Files to send" />}
    </form>
  );
}
