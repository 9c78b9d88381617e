// What staff are asked to decide about a claim, and why its refund waits.
import type { FormEvent, ReactNode } from "react";
import type { Approval, Blocked } from "stateline/client";
import type { Action, Case } from "../staff.js";

interface Answers {
  isBusy: boolean;
  act(action: Action): unknown;
}

export function Decision({ claim: { approvals, blocked, held, refund }, ...answers }: Answers & { claim: Case }) {
  const asked = approvals.find(({ askUser }) => !askUser);
  // An approval or a block gives the reason itself.
  const isHeld = held && !blocked && !asked?.again && held.reason !== "approval";
  return (
    <>
      {isHeld && <Notice title="The refund is waiting" texts={[held.message]} />}
      {asked?.again && <Notice title="Asked again" texts={[asked.again]} />}
      {asked?.unread && <Notice title="Unread" texts={asked.unread} />}
      {asked && refund && <Vote key={asked.call} asked={asked} refund={refund} {...answers} />}
      {blocked && <Block blocked={blocked} {...answers} />}
    </>
  );
}

function Vote({ asked, refund, isBusy, act }: Answers & { asked: Approval; refund: NonNullable<Case["refund"]> }) {
  function approve(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const cents = Math.round(Number(new FormData(event.currentTarget).get("amount")) * 100);
    act({ do: "approve", approval: asked.id, refund: { ...refund, cents } });
  }
  return (
    <form onSubmit={approve}>
      <label>
        Amount to refund, in dollars{" "}
        <input
          name="amount"
          type="number"
          min="0.01"
          step="0.01"
          required
          defaultValue={(refund.cents / 100).toFixed(2)}
        />
      </label>
      <HasRead unread={asked.unread} />
      <div className="buttons">
        <button className="primary" disabled={isBusy}>
          Approve
        </button>
        <button type="button" disabled={isBusy} onClick={() => act({ do: "reject", approval: asked.id })}>
          Reject
        </button>
      </div>
    </form>
  );
}

function Block({ blocked, isBusy, act }: Answers & { blocked: Blocked }) {
  const notice = <Notice title="Blocked" texts={[blocked.message]} />;
  if (blocked.kind !== "call") return notice;
  const { call, unread, notRun } = blocked;
  function make(event: FormEvent) {
    event.preventDefault();
    act({ do: "makeCall", call });
  }
  return (
    <>
      {notice}
      {unread && <Notice title="Unread" texts={unread} />}
      <form onSubmit={make}>
        <HasRead unread={unread} />
        <div className="buttons">
          {/* A call that may have paid is safe to make again, since it has a key. To give it up would hide a payment. */}
          <button className="primary" disabled={isBusy}>
            {notRun ? "Go ahead" : "Try again"}
          </button>
          {notRun && (
            <button type="button" disabled={isBusy} onClick={() => act({ do: "giveUp", call })}>
              Give it up
            </button>
          )}
        </div>
      </form>
    </>
  );
}

/** The run takes an answer as proof that the messages were read, and one may appear just before a click. */
function HasRead({ unread }: { unread?: string[] }): ReactNode {
  return (
    unread && (
      // The tick goes when there is another message.
      <label className="tick" key={unread.join()}>
        <input type="checkbox" required /> I have read what the customer wrote
      </label>
    )
  );
}

function Notice({ title, texts }: { title: string; texts: string[] }) {
  return (
    <section className="notice" aria-label={title}>
      <strong>{title}</strong>
      {texts.map((text, index) => (
        <p key={index}>{text}</p>
      ))}
    </section>
  );
}
