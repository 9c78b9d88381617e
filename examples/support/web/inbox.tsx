// The staff's page: their shop's claims, with those that need them first.
import type { Summary } from "../summaries.js";
import { CaseView } from "./case.js";
import { usePolled } from "./http.js";
import { ClaimLink, Empty, Problem } from "./parts.js";

/** A run lists this many unread messages at most. */
const MOST_UNREAD = 20;

export function Inbox({ open }: { open?: string }) {
  const { value: claims, error } = usePolled<Summary[]>("/api/staff/inbox");

  function list(title: string, belongs: (claim: Summary) => boolean, none: string) {
    const own = claims?.filter(belongs);
    return (
      <section aria-label={title}>
        <h2>{title}</h2>
        {!own?.length && <p className="muted">{own ? none : "Loading…"}</p>}
        {own?.map((claim) => (
          <ClaimLink key={claim.id} claim={claim} isOpen={claim.id === open}>
            {claim.isBlocked && <span className="badge failed">Blocked</span>}
            {claim.unread > 0 && (
              <span className="badge unread">
                {claim.unread}
                {claim.unread >= MOST_UNREAD && "+"} unread
              </span>
            )}
            <small>{claim.user}</small>
          </ClaimLink>
        ))}
      </section>
    );
  }

  return (
    <div className="desk">
      <nav className="list" aria-label="Inbox">
        <Problem error={error} />
        {list("Needs you", (it) => it.needsStaff, "Nothing needs you now.")}
        {list("With the assistant", (it) => !it.needsStaff && !it.hasEnded, "No other claims are open.")}
        {list("Closed", (it) => it.hasEnded, "None yet.")}
      </nav>
      {open ? (
        <CaseView key={open} id={open} />
      ) : (
        <main>
          <Empty>Choose a claim.</Empty>
        </main>
      )}
    </div>
  );
}
