// The customer's page: the list of their claims, or one of them.
import { generateId } from "ai";
import { useState } from "react";
import type { Summary } from "../summaries.js";
import { Chat } from "./chat.js";
import { post, request, useAttempt, usePolled, useRepeat } from "./http.js";
import { ClaimLink, Problem } from "./parts.js";

export function Claims({ open }: { open?: string }) {
  const [model, setModel] = useState({ isScripted: false });
  useRepeat(async () => (setModel(await request("/api/model")), false), []);
  return <main>{open ? <Chat key={open} id={open} {...model} whenEnded={<NewClaim />} /> : <List />}</main>;
}

function List() {
  const { value: claims, error } = usePolled<Summary[]>("/api/claims");
  return (
    <div className="list">
      <h2>Did something arrive damaged?</h2>
      <NewClaim />
      <section aria-label="Your claims">
        <h2>Your claims</h2>
        <Problem error={error} />
        {!claims?.length && <p className="muted">{claims ? "You have made none." : "Loading…"}</p>}
        {claims?.map((claim) => (
          <ClaimLink key={claim.id} claim={claim} />
        ))}
      </section>
    </div>
  );
}

function NewClaim() {
  // A second attempt has the same id, since the first may have arrived.
  const [id] = useState(() => `claim-${generateId()}`);
  const { isBusy, error, attempt } = useAttempt();
  const start = () => post(`/api/claims/${id}`).then(() => (location.hash = id));
  return (
    <>
      <button className="primary" disabled={isBusy} onClick={() => attempt(start)}>
        Make a new claim
      </button>
      <Problem error={error} />
    </>
  );
}
