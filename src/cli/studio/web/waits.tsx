// What a run waits for: approvals, a chat for staff, a block, and whatever else holds a write.
import type { ReactNode } from "react";
import type { Status } from "../../../client.js";
import { heldNote } from "../../../present/waits.js";
import { call } from "./api.js";
import { Asked } from "./approval.js";
import { useAttempt } from "./attempt.js";
import { Block } from "./block.js";
import type { Written } from "./composer.js";
import { OpenCalls } from "./open-calls.js";
import { Problem } from "./parts.js";
import { Standing } from "./standing.js";
import type { Answers } from "./wait-parts.js";

export function Waits({ status, onReply }: { status: Status; onReply(written: Written): void }): ReactNode {
  // A refusal is kept here, because its card may be gone by the time that it comes.
  const { isBusy, error, attempt } = useAttempt();
  const answers: Answers = {
    run: status.id,
    act: (action) => call("act", { run: status.id, action }),
    button: (label, action, className) => (
      <button className={className} aria-disabled={isBusy} onClick={() => attempt(() => answers.act(action))}>
        {label}
      </button>
    ),
  };
  const held = heldNote(status);
  return (
    <>
      {status.standing?.map((standing) => (
        <Standing key={standing.id} standing={standing} answers={answers} />
      ))}
      {status.openCalls && <OpenCalls calls={status.openCalls} answers={answers} />}
      {held && (
        <section className="card warning" aria-label="Held">
          <h3>A write is waiting</h3>
          <p>{held}</p>
        </section>
      )}
      {status.approvals.map((approval) => (
        <Asked key={approval.replaces?.[0] ?? approval.id} approval={approval} answers={answers} onReply={onReply} />
      ))}
      {status.blocked && <Block blocked={status.blocked} answers={answers} />}
      <Problem>{error}</Problem>
    </>
  );
}
