// An agent's runs, by state.
import { useEffect, useState, type ReactNode } from "react";
import { parentOf } from "../../../machine/format/child-id.js";
import type { Status } from "../../../client.js";
import type { AgentInfo } from "../../dev/messages.js";
import type { Project } from "../watch.js";
import { call, useLoaded } from "./api.js";
import { moveByArrows } from "./habits.js";
import { linkTo, shortId, TemporalLink } from "./links.js";
import { Badge, clockTime, Hint, Problem } from "./parts.js";

/** Temporal's lists lag a little, and tell of no change. */
const REFRESH_MS = 3000;

function nameOf(id: string): string {
  const parent = parentOf(id);
  return parent ? `${shortId(id)} of ${shortId(parent)}` : shortId(id);
}

interface Props {
  agent: AgentInfo;
  project: Project;
  current?: Status;
  onNew(): void;
}

export function Runs({ agent, project, current, onNew }: Props): ReactNode {
  const [state, setState] = useState("");
  const [ticks, setTicks] = useState(0);
  const { value, error } = useLoaded(
    () => call("runs", { agent: agent.name, state: state || undefined }),
    [state, ticks, current?.id, current?.phase],
  );
  useEffect(() => {
    const timer = setTimeout(() => setTicks(ticks + 1), REFRESH_MS);
    return () => clearTimeout(timer);
  }, [value, error, ticks]);
  // The list is one tab stop, however long it is.
  const stop = value?.items.find(({ id }) => id === current?.id) ?? value?.items[0];

  return (
    <nav className="panel runs" aria-label="Runs">
      <a className="button primary" href={linkTo()} onClick={onNew}>
        New run
      </a>
      <select aria-label="Runs in the state" value={state} onChange={({ target }) => setState(target.value)}>
        <option value="">All states</option>
        {agent.states.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      {!value && (error ? <Problem>{error}</Problem> : <Hint>Loading…</Hint>)}
      {value?.items.length === 0 && <Hint>{state ? "No run is in this state." : "No runs yet."}</Hint>}
      <ul onKeyDown={moveByArrows}>
        {value?.items.map((run) => (
          <li key={run.id} aria-current={run.id === current?.id}>
            <a href={linkTo(run.id)} title={run.id} tabIndex={run === stop ? 0 : -1}>
              <strong>{(run.id === current?.id ? current.state : run.state) ?? "starting"}</strong>
              <Badge>{run.outcome ?? run.waiting ?? "working"}</Badge>
              <small>
                {clockTime(run.startedAt)} · {nameOf(run.id)}
              </small>
            </a>
            <TemporalLink runsUrl={project.runsUrl} id={run.id} tabIndex={-1}>
              ↗
            </TemporalLink>
          </li>
        ))}
      </ul>
      {value?.more && <Hint>Temporal UI has the older ones.</Hint>}
    </nav>
  );
}
