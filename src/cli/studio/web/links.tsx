// How the page names runs, and links to them.
import type { ReactNode } from "react";

/** A child's id is its parent's, a slash, its name with a number, and a suffix that its siblings share. */
const CHILD = /^(.+)\/([^/]+-\d+)_[^/_]{10}$/;

export function parentOf(id: string): string | undefined {
  return CHILD.exec(id)?.[1];
}

/** Other generated ids differ only at their end. */
export function shortId(id: string): string {
  return CHILD.exec(id)?.[2] ?? (id.length <= 16 ? id : `…${id.slice(-8)}`);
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
