// A box to write in, and the messages that are on their way.
import { useRef, useState, type FormEvent, type ReactNode } from "react";
import { call, readFile } from "./api.js";
import type { LiveRun } from "./live.js";
import { Problem } from "./parts.js";

export interface Written {
  /** As the user, or as staff. */
  do: "say" | "reply";
  text: string;
  files: File[];
}

interface Outgoing extends Written {
  id: string;
  /** The run's latest event when this was written. */
  after: number;
  isSent?: boolean;
  error?: string;
}

/** `send` takes a message at once. `unsent` shows it until the run's trace does. */
export function useOutgoing({ status, events }: LiveRun): { send(written: Written): void; unsent: ReactNode } {
  const [all, setAll] = useState<Outgoing[]>([]);
  const line = useRef<Promise<unknown>>(Promise.resolve());
  const change = (id: string, changes: Partial<Outgoing>): void =>
    setAll((shown) => shown.map((it) => (it.id === id ? { ...it, ...changes } : it)));

  /** One after another, so that they arrive in the order in which they were written. */
  function deliver({ id, do: kind, text, files }: Outgoing): void {
    change(id, { error: undefined });
    const send = async (): Promise<void> =>
      call("act", { run: status.id, action: { do: kind, id, text, files: await Promise.all(files.map(readFile)) } });
    line.current = line.current.then(send).then(
      () => change(id, { isSent: true }),
      ({ message }: Error) => change(id, { error: message }),
    );
  }
  function send(written: Written): void {
    const message = { ...written, id: crypto.randomUUID(), after: status.seq };
    setAll((shown) => [...shown, message]);
    deliver(message);
  }

  // The trace has no id of a reply, nor of a message that a guardrail has yet to pass.
  const hasArrived = ({ id, isSent, after }: Outgoing): boolean =>
    (isSent && status.seq > after) || events.some((it) => it.type === "message" && it.id === id);
  const unsent = all
    .filter((message) => !hasArrived(message))
    .map((message) => (
      <div key={message.id} className={`outgoing ${message.do}`} role="group" aria-label="On its way">
        <div className={`bubble ${message.do === "say" ? "message" : "reply"}`}>
          {[message.text, ...message.files.map(({ name }) => name)].filter(Boolean).join("\n")}
        </div>
        {message.error === undefined ? (
          <small>{message.isSent ? "Sent" : "Sending…"}</small>
        ) : (
          <>
            <Problem>{message.error}</Problem>
            <div className="buttons">
              <button onClick={() => deliver(message)}>Send again</button>
              <button onClick={() => setAll(all.filter((it) => it !== message))}>Discard</button>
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
