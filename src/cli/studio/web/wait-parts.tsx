// What the cards of approvals and blocks share.
import type { ReactNode } from "react";
import { unreadCaveat } from "../../../present/waits.js";
import type { Action } from "../act.js";
import { RunLink } from "./links.js";
import { Dialog, Hint } from "./parts.js";
import { jsonOf } from "./schema-form.js";

export interface Answers {
  /** The run that the page shows. */
  run: string;
  /** Rejects if the run refuses. */
  act(action: Action): Promise<void>;
  /** A refusal of its action is shown below the cards. */
  button(label: string, action: Action, className?: string): ReactNode;
}

/** Names the child that a card is of. */
export function Whose({ run, answers }: { run: string; answers: Answers }): ReactNode {
  return (
    run !== answers.run && (
      <Hint>
        In the child <RunLink id={run} />
      </Hint>
    )
  );
}

interface OutcomeProps {
  kind: "result" | "error";
  title: string;
  submit: string;
  errorLabel?: string;
  onSubmit(outcome: { result: unknown } | { error: string }): Promise<void>;
  onClose(): void;
}

/** Asks how a call ended. */
export function OutcomeDialog({ kind, errorLabel = "Its error", onSubmit, ...dialog }: OutcomeProps): ReactNode {
  const submit = async (form: FormData): Promise<void> =>
    onSubmit(kind === "result" ? { result: jsonOf(form, kind) } : { error: String(form.get(kind)) });
  return (
    <Dialog {...dialog} onSubmit={submit}>
      <label>
        <span>{kind === "result" ? "Its result, as JSON" : errorLabel}</span>
        <textarea className="code" name={kind} rows={4} required />
      </label>
    </Dialog>
  );
}

export function Unread({ texts }: { texts?: string[] }): ReactNode {
  if (!texts) return null;
  const caveat = unreadCaveat(texts);
  return (
    <section className="unread" aria-label="Unread">
      <strong>The user has written. Read this before you answer.</strong>
      {texts.map((text, index) => (
        <blockquote key={index}>{text}</blockquote>
      ))}
      {caveat && <Hint>{caveat} The conversation above has them whole.</Hint>}
    </section>
  );
}
