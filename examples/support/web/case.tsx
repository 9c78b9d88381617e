// One claim, as staff see it: the conversation, the evidence, and the decision.
import { generateId } from "ai";
import { useRef, useState, type FormEvent } from "react";
import type { FileRef } from "stateline";
import { dollars } from "../money.js";
import { isPhoto } from "../photos.js";
import type { Case } from "../staff.js";
import { Decision } from "./decision.js";
import { request, useRepeat } from "./http.js";
import { Bubble, Empty, Log, Photo, Problem, Progress } from "./parts.js";
import { useTyped } from "./tab.js";
import { useAction } from "./use-action.js";

export function CaseView({ id }: { id: string }) {
  const url = `/api/staff/claims/${id}`;
  const [claim, setClaim] = useState<Case>();
  const seen = useRef(0);
  const error = useRepeat(async (signal) => {
    // After a failure it does not wait for news, so that the failure is soon off the page.
    const after = seen.current;
    seen.current = 0;
    const latest = await request<Case>(`${url}?after=${after}`, { signal });
    seen.current = latest.seq;
    setClaim(latest);
    return !latest.hasEnded;
  }, []);
  const isAtDesk = claim?.approvals.some(({ human }) => human) ?? false;
  const photo = (file: FileRef) => <Photo key={file.hash} {...file} url={`${url}/files/${file.hash}`} />;

  return (
    <>
      <main>
        <div className="summary">
          <a href="#">‹ Inbox</a>
          {claim && <Progress state={claim.state} />}
          {claim && !claim.hasEnded && <HandOver key={String(isAtDesk)} claim={claim} isAtDesk={isAtDesk} />}
        </div>
        <Problem error={error} />
        {claim ? (
          <Log>
            {claim.messages.map(({ seq, type, text, files, by }) => (
              <Bubble key={seq} isOwn={type === "reply"} label={type === "reply" ? (by ?? "Assistant") : undefined}>
                {files?.map(photo)}
                {text}
              </Bubble>
            ))}
          </Log>
        ) : (
          <Empty>{!error && "Loading…"}</Empty>
        )}
        {isAtDesk && <Reply id={id} />}
      </main>
      {claim && (
        <aside aria-label="Evidence">
          <h2>Evidence</h2>
          <div className="photos">{photosOf(claim).map(photo)}</div>
          <Facts claim={claim} />
          <Decision claim={claim} />
        </aside>
      )}
    </>
  );
}

/** Every photo that the customer has sent, whoever they were talking to. */
function photosOf({ messages }: Case): FileRef[] {
  const sent = messages.flatMap(({ files = [] }) => files.filter(isPhoto));
  return [...new Map(sent.map((file) => [file.hash, file])).values()];
}

function Facts({ claim }: { claim: Case }) {
  const { item, problem, payout, photos, assessment, paidCents, refusal } = claim.data;
  const count = photosOf(claim).length;
  const facts = {
    Photos: count === 0 && "None yet.",
    Item: item && `${item}, ${dollars(claim.price)}`,
    Problem: problem,
    "Paid back by": payout,
    [`The assistant's view${photos.length < count ? `, of ${photos.length} of the ${count} photos` : ""}`]: assessment,
    Refunded: paidCents && dollars(paidCents),
    "Not refunded": refusal,
  };
  return (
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
  );
}

function HandOver({ claim, isAtDesk }: { claim: Case; isAtDesk: boolean }) {
  const { isBusy, error, act } = useAction(claim.id);
  const [id] = useState(generateId);
  return (
    <>
      <button disabled={isBusy} onClick={() => act({ do: isAtDesk ? "handBack" : "takeOver", id })}>
        {isAtDesk ? "Hand back" : "Take over"}
      </button>
      <Problem error={error} />
    </>
  );
}

function Reply({ id }: { id: string }) {
  const [text = "", setText] = useTyped(`reply ${id}`);
  // The id changes only with the text, so a reply that is sent again counts once.
  const [replyId = "", setReplyId] = useTyped(`reply id ${id}`);
  const { isBusy, isInDoubt, error, act } = useAction(id);
  async function submit(event: FormEvent) {
    event.preventDefault();
    if (text.trim() === "" || !(await act({ do: "reply", id: replyId, text }))) return;
    // What has been typed meanwhile stays.
    setText((now = "") => (now.startsWith(text) ? now.slice(text.length).trimStart() : now));
  }
  return (
    <form className="composer" onSubmit={submit}>
      <Problem
        lead={isInDoubt ? "Your reply may not have arrived." : undefined}
        error={error}
        own={{ unknown: "The chat is back with the assistant." }}
      />
      <div className="buttons">
        <input
          aria-label="Reply"
          placeholder="Write to the customer"
          autoFocus
          value={text}
          onChange={({ target }) => (setText(target.value), setReplyId(generateId()))}
        />
        <button className="primary" disabled={isBusy}>
          Send
        </button>
      </div>
    </form>
  );
}
