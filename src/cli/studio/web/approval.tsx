// The card of an open approval, or of a chat that waits for staff.
import { useState, type ReactNode } from "react";
import type { Approval } from "../../../client.js";
import { Composer, type Written } from "./composer.js";
import { Dialog, Hint, Json } from "./parts.js";
import { objectOf } from "./schema-form.js";
import { Unread, Whose, type Answers } from "./wait-parts.js";

interface Props {
  approval: Approval;
  answers: Answers;
  onReply(written: Written): void;
}

export function Asked({ approval, answers, onReply }: Props): ReactNode {
  const { id, run, reason, again, subject, tool, roles, quorum, votes, human, askUser, unread } = approval;
  const { act, button } = answers;
  // A dialog hides the card, so it answers the id that was there when it opened.
  const [opened, setOpened] = useState<string>();
  const who = askUser ? "the user" : roles.join(" or ") || "anyone";
  const approve = { do: "decide", approval: id, votes: votes.length, verdict: "approve" } as const;
  return (
    <section className="card asking" aria-label="Approval">
      <h3>{reason}</h3>
      <Whose run={run} answers={answers} />
      <Hint>
        {[`For ${who}`, tool && `before ${tool}`, quorum > 1 && `${votes.length} of ${quorum} votes`]
          .filter(Boolean)
          .join(" · ")}
      </Hint>
      {again && (
        <p>
          <strong>Asked again.</strong> {again}
        </p>
      )}
      {!human && <Json value={subject} />}
      <Unread texts={unread} />
      {human && <Composer as="reply" onSend={onReply} />}
      <div className="buttons">
        {!human && button("Approve", approve, "primary")}
        {approval.mayStand && button("Allow for the run", { ...approve, standing: true })}
        {tool && <button onClick={() => setOpened(id)}>Edit</button>}
        {human
          ? button("Release", { do: "release", id })
          : button("Reject", { do: "decide", approval: id, verdict: "reject" })}
      </div>
      {opened && (
        <Dialog
          onClose={() => setOpened(undefined)}
          title={`Edit the call to ${tool}`}
          submit="Approve as edited"
          onSubmit={async (form) =>
            act({ do: "decide", approval: opened, verdict: "approve", args: objectOf(form, "args") })
          }
        >
          <label>
            <span>Arguments</span>
            <textarea className="code" name="args" rows={8} defaultValue={JSON.stringify(subject, null, 2)} />
          </label>
        </Dialog>
      )}
    </section>
  );
}
