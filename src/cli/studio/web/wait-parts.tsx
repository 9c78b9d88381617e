// What the cards of approvals and blocks share.
import type { ReactNode } from "react";
import { unreadCaveat } from "../../../present/waits.js";
import type { Action } from "../api.js";
import { Hint } from "./parts.js";

export interface Answers {
  /** Rejects if the run refuses. */
  act(action: Action): Promise<void>;
  /** A refusal of its action is shown below the cards. */
  button(label: string, action: Action, className?: string): ReactNode;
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
