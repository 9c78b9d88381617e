// The studio's page: the runs, one run's chat, and its graph and steps.
import { useState, useSyncExternalStore, type ReactNode } from "react";
import { createRoot } from "react-dom/client";
import { Unreachable } from "./api.js";
import { NewsAt } from "./attempt.js";
import { Chat } from "./chat.js";
import { Graph } from "./graph.js";
import { ignoreSecondClicks, keepFocus } from "./habits.js";
import { linkTo } from "./links.js";
import { useLive } from "./live.js";
import { Hint, Problem } from "./parts.js";
import { Reload } from "./reload.js";
import { Runs } from "./runs.js";
import { Start } from "./start.js";
import { Steps } from "./steps.js";
import { Toolbar } from "./toolbar.js";

function onHashChange(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

function Studio(): ReactNode {
  const id =
    new URLSearchParams(useSyncExternalStore(onHashChange, () => location.hash.slice(1))).get("run") ?? undefined;
  const { project, run, error: failure, newsAt } = useLive(id);
  const [error, isConnected] = [failure?.message, !(failure instanceof Unreachable)];
  const [chosen, choose] = useState<string>();
  if (!project) return <main className="empty">{error ? <Problem>{error}</Problem> : <Hint>Loading…</Hint>}</main>;
  const agent = project.agents.find(({ name }) => name === (run?.status.agent ?? chosen)) ?? project.agents[0]!;

  return (
    <NewsAt value={newsAt}>
      <header className="top">
        <h1>
          Stateline <span>studio</span>
        </h1>
        <select
          aria-label="Agent"
          value={agent.name}
          onChange={({ target }) => (choose(target.value), (location.hash = linkTo()))}
        >
          {project.agents.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <span className="hint">{project.models.join(", ")}</span>
        <span className={`worker ${isConnected ? project.status : "failed"}`}>
          {!isConnected ? "not connected" : project.status === "ready" ? "watching your files" : project.status}
        </span>
      </header>
      {isConnected && <Reload project={project} />}
      <div className="columns">
        <Runs key={agent.name} agent={agent} project={project} current={run?.status} onNew={() => choose(agent.name)} />
        <main className="panel" tabIndex={-1}>
          {run && <Toolbar key={`toolbar ${id}`} status={run.status} agent={agent} runsUrl={project.runsUrl} />}
          <Problem>{error}</Problem>
          {id === undefined ? (
            <Start key={agent.name} agent={agent} />
          ) : run ? (
            <Chat key={id} run={run} />
          ) : (
            !error && <Hint>Loading the run…</Hint>
          )}
        </main>
        <aside>
          <Graph agent={agent.name} generation={project.generation} run={run} />
          {run && <Steps key={id} run={run} />}
        </aside>
      </div>
    </NewsAt>
  );
}

ignoreSecondClicks();
keepFocus();
createRoot(document.getElementById("root")!).render(<Studio />);
