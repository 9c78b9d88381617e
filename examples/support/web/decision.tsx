// What staff are asked to decide about a claim, and why its refund waits.
import { useState, type FormEvent, type ReactNode } from "react";
import type { Approval, Blocked } from "stateline/client";
import { dollars } from "../money.js";
import type { Case } from "../staff.js";
import { Problem } from "./parts.js";
import { WHY_HELD, whyBlocked } from "./sentences.js";
import { useTyped } from "./tab.js";
import { useAction } from "./use-action.js";

type Refund = NonNullable<Case["refund"]>;

const PAYOUTS: Refund["payout"][] = ["card", "voucher"];

export function Decision({ claim: { id, approvals, blocked, held, refund } }: { claim: Case }) {
  const asked = approvals.find(({ askUser }) => !askUser);
  // The form below already says that it needs an approval.
  const why = held && !blocked && held.reason !== "approval" ? WHY_HELD[held.reason] : undefined;
  return (
    <>
      {asked?.again ? (
        <Notice title="Asked again" texts={[why ?? WHY_HELD.repeat]} />
      ) : (
        why && <Notice title="The refund is waiting" texts={[why]} />
      )}
      {asked?.unread && <Notice title="Unread" texts={asked.unread} />}
      {asked && refund && <Vote id={id} asked={asked} refund={refund} />}
      {blocked && <Block id={id} blocked={blocked} />}
    </>
  );
}

function Vote({ id, asked, refund }: { id: string; asked: Approval; refund: Refund }) {
  // These belong to the claim and not to the approval, which a take-over or a correction replaces.
  const [amount = (refund.cents / 100).toFixed(2), setAmount] = useTyped(`amount ${id}`);
  const [chosen, setChosen] = useTyped(`payout ${id}`);
  const [isRejecting, setRejecting] = useState(false);
  const { isBusy, error, act } = useAction(id);
  const cents = Math.round(Number(amount) * 100);
  const payout = PAYOUTS.find((it) => it === chosen) ?? refund.payout;
  if (isRejecting) return <Rejection id={id} asked={asked} close={() => setRejecting(false)} />;

  function approve(event: FormEvent) {
    event.preventDefault();
    void act({ do: "approve", approval: asked.id, refund: { ...refund, cents, payout } });
  }
  return (
    <form onSubmit={approve}>
      <div className="fields">
        <label>
          Amount in $
          <input
            type="number"
            min="0.01"
            step="0.01"
            required
            value={amount}
            onChange={({ target }) => setAmount(target.value)}
          />
        </label>
        <label>
          Pay back by
          <select value={payout} onChange={({ target }) => setChosen(target.value)}>
            {PAYOUTS.map((it) => (
              <option key={it}>{it}</option>
            ))}
          </select>
        </label>
      </div>
      {payout !== refund.payout && <small>The customer has asked to be paid by {refund.payout}.</small>}
      <HasRead unread={asked.unread} />
      <button className="primary" disabled={isBusy}>
        Approve {dollars(cents)} by {payout}
      </button>
      <Problem error={error} own={{ denied: "A refund cannot be more than the price of the item." }} />
      <button type="button" disabled={isBusy} onClick={() => setRejecting(true)}>
        Reject…
      </button>
    </form>
  );
}

function Rejection({ id, asked, close }: { id: string; asked: Approval; close(): void }) {
  const [reason = "", setReason] = useTyped(`reason ${id}`);
  const { isBusy, error, act } = useAction(id);
  function reject(event: FormEvent) {
    event.preventDefault();
    void act({ do: "reject", approval: asked.id, reason });
  }
  return (
    <form onSubmit={reject}>
      <label>
        Reason, which the customer will read
        <textarea
          required
          autoFocus
          maxLength={1000}
          value={reason}
          onChange={({ target }) => setReason(target.value)}
        />
      </label>
      <div className="buttons">
        <button className="danger" disabled={isBusy}>
          Reject the claim
        </button>
        <button type="button" onClick={close}>
          Back
        </button>
      </div>
      <Problem error={error} own={{ invalid: "Please give a reason." }} />
    </form>
  );
}

function Block({ id, blocked }: { id: string; blocked: Blocked }) {
  const { isBusy, error, act } = useAction(id);
  const call = blocked.kind === "call" ? blocked : undefined;
  function retry(event: FormEvent) {
    event.preventDefault();
    void act(call ? { do: "makeCall", call: call.call } : { do: "retry" });
  }
  return (
    <>
      <Notice title="Blocked" texts={[whyBlocked(blocked)]} />
      {call?.unread && <Notice title="Unread" texts={call.unread} />}
      <form onSubmit={retry}>
        <HasRead unread={call?.unread} />
        <div className="buttons">
          {/* A call that may have paid is safe to make again, since it has a key. To give it up would hide a payment. */}
          <button className="primary" disabled={isBusy}>
            {call?.notRun ? "Go ahead" : "Try again"}
          </button>
          {call?.notRun && (
            <button type="button" disabled={isBusy} onClick={() => act({ do: "giveUp", call: call.call })}>
              Give it up
            </button>
          )}
        </div>
        <Problem error={error} />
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
