// How the page names runs, and links to them.
import type { ReactNode } from "react";
import { childNameOf } from "../../../machine/format/child-id.js";

/** Other generated ids differ only at their end. */
export function shortId(id: string): string {
  return childNameOf(id) ?? (id.length <= 16 ? id : `…${id.slice(-8)}`);
}

export function linkTo(run?: string): string {
  return run === undefined ? "#" : `#${new URLSearchParams({ run })}`;
}

export function RunLink({ id }: { id: string }): ReactNode {
  return (
    <a href={linkTo(id)} title={id}>
      {shortId(id)}
    </a>
  );
}

interface TemporalLinkProps {
  runsUrl?: string;
  id: string;
  tabIndex?: number;
  children: string;
}

export function TemporalLink({ runsUrl, id, ...rest }: TemporalLinkProps): ReactNode {
  const href = `${runsUrl}/${encodeURIComponent(id)}`;
  return runsUrl && <a href={href} target="_blank" rel="noreferrer" aria-label={`${id} in Temporal UI`} {...rest} />;
}
