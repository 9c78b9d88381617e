// Small pieces that both customers and staff see. React shows every text as text.
import type { ReactNode } from "react";
import { dollars } from "../money.js";
import { isPhoto } from "../photos.js";
import type { Summary } from "../summaries.js";
import { sentenceFor } from "./sentences.js";

const PROGRESS: Record<string, string> = {
  photo: "Waiting for a photo",
  assess: "Looking at the photo",
  confirm: "To be confirmed",
  declined: "Not confirmed",
  change: "Not confirmed",
  review: "Waiting for approval",
  saveMemory: "Refunded",
  desk: "With a person",
  paid: "Refunded",
  refused: "Not refunded",
  withdrawn: "Closed",
  failed: "Failed",
};

/** A state of the agent, in everyday words. */
export function Progress({ state }: { state: string }) {
  return <span className={`badge ${state}`}>{PROGRESS[state] ?? "Taking details"}</span>;
}

/** A claim in a list, as a link to it. */
export function ClaimLink({ claim, isOpen, children }: { claim: Summary; isOpen?: boolean; children?: ReactNode }) {
  const { id, item, cents, madeAt, state } = claim;
  return (
    <a className="item" href={`#${id}`} aria-current={isOpen}>
      <strong>{[item ?? "No item yet", cents && dollars(cents)].filter(Boolean).join(" · ")}</strong>
      <small>{new Date(madeAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}</small>
      <span className="badges">
        <Progress state={state} /> {children}
      </span>
    </a>
  );
}

/** On a small screen a problem could appear where nobody sees it. */
function reveal(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}

interface ProblemProps {
  error?: { code: string };
  /** As for `sentenceFor`. */
  own?: Record<string, string>;
  /** It comes before the sentence. */
  lead?: string;
  children?: ReactNode;
}

export function Problem({ error, own, lead, children }: ProblemProps) {
  return (
    error && (
      <div className="problem" role="alert" ref={reveal}>
        <p>
          {lead} {sentenceFor(error, own)}
        </p>
        {children}
      </div>
    )
  );
}

export function Empty({ children }: { children: ReactNode }) {
  return <div className="empty">{children}</div>;
}

export function Bubble({ isOwn, label, children }: { isOwn: boolean; label?: string; children: ReactNode }) {
  return (
    <div className={`bubble ${isOwn ? "own" : ""}`}>
      {label && <small>{label}</small>}
      {children}
    </div>
  );
}

export function Photo({ url, mediaType, name = "A file" }: { url: string; mediaType: string; name?: string }) {
  return (
    <a className="photo" href={url} download={name}>
      {isPhoto({ mediaType }) ? <img src={url} alt={name} /> : name}
    </a>
  );
}

/** The CSS keeps this scrolled to its end. */
export function Log({ children }: { children: ReactNode }) {
  return (
    <div className="scroller" tabIndex={0}>
      <div className="log" role="log" aria-label="Conversation">
        {children}
      </div>
    </div>
  );
}
