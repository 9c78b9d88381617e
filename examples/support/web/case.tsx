// One claim, as staff see it: the conversation, the evidence, and the decision.
import { useRef, useState, type FormEvent } from "react";
import type { FileRef } from "stateline";
import { dollars } from "../money.js";
import type { Action, Case } from "../staff.js";
import { Decision } from "./decision.js";
import { post, request, useAttempt, useRepeat } from "./http.js";
import { Bubble, Empty, hasEnded, Log, Photo, Problem, Progress } from "./parts.js";

export function CaseView({ id }: { id: string }) {
  const url = `/api/staff/claims/${id}`;
  const [claim, setClaim] = useState<Case>();
  const seen = useRef(0);
  const loadError = useRepeat(async (signal) => {
    const latest = await request<Case>(`${url}?after=${seen.current}`, { signal });
    seen.current = latest.seq;
    setClaim(latest);
    return !hasEnded(latest);
  }, []);
  const { isBusy, error, attempt } = useAttempt();
  if (!claim)
    return (
      <main>
        <Empty>{loadError ? <Problem text={loadError} /> : "Loading…"}</Empty>
      </main>
    );

  const act = (action: Action) => attempt(() => post(url, action));
  const { item, problem, payout, photos, assessment, orders, paidCents } = claim.data;
  const price = orders.find((order) => order.item === item)?.cents;
  const asked = claim.approvals.find(({ askUser }) => !askUser);
  const photo = (file: FileRef) => <Photo key={file.hash} {...file} url={`${url}/files/${file.hash}`} />;
  const facts = {
    Item: item,
    Price: price && dollars(price),
    Problem: problem,
    "Paid back by": payout,
    "The assistant's view": assessment,
    Refunded: paidCents && dollars(paidCents),
  };

  return (
    <>
      <main>
        <div className="summary">
          <Progress state={claim.state} />
          {!hasEnded(claim) && (
            <button disabled={isBusy} onClick={() => act({ do: asked?.human ? "handBack" : "takeOver" })}>
              {asked?.human ? "Hand back to the assistant" : "Take over the chat"}
            </button>
          )}
        </div>
        <Problem text={error ?? loadError} />
        <Log>
          {claim.messages.map(({ seq, type, text, files, by }) => (
            <Bubble key={seq} isOwn={type === "reply"} label={type === "reply" ? (by ?? "Assistant") : undefined}>
              {files?.map(photo)}
              {text}
            </Bubble>
          ))}
        </Log>
        {asked?.human && <Reply send={(text) => act({ do: "reply", text })} />}
      </main>
      <aside aria-label="Evidence">
        <h2>Evidence</h2>
        {photos.length > 0 ? photos.map(photo) : <p className="muted">No photo yet.</p>}
        <dl>
          {Object.entries(facts).map(
            ([name, value]) =>
              value && (
                <div key={name}>
                  <dt>{name}</dt>
                  <dd>{value}</dd>
                </div>
              ),
          )}
        </dl>
        <Decision claim={claim} isBusy={isBusy} act={act} />
      </aside>
    </>
  );
}

function Reply({ send }: { send(text: string): Promise<boolean> }) {
  const [text, setText] = useState("");
  async function submit(event: FormEvent) {
    event.preventDefault();
    if (await send(text)) setText("");
  }
  return (
    <form className="composer" onSubmit={submit}>
      <div className="buttons">
        <input
          aria-label="Reply"
          placeholder="Write to the customer"
          required
          autoFocus
          value={text}
          onChange={({ target }) => setText(target.value)}
        />
        <button className="primary">Send</button>
      </div>
    </form>
  );
}
