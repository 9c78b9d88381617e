import { useEffect, useRef, useState, type ReactNode } from "react";
import { hasEnded } from "../../../machine/view/phase.js";
import { call, useLoaded } from "./api.js";
import { type LiveRun } from "./live.js";
import { Hint, Problem } from "./parts.js";

/** The machine as it is saved now, with the run's path and where it stands. */
export function Graph({ agent, generation, run }: { agent: string; generation: number; run?: LiveRun }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const frame = useRef<HTMLDivElement>(null);
  const moved = run && [
    run.status.id,
    run.events.findLast(({ type }) => type === "entered")?.seq,
    hasEnded(run.status),
  ];
  const { value: svg, error } = useLoaded(
    () => call("graph", { agent, run: run?.status.id }),
    [agent, generation, String(moved)],
  );

  useEffect(() => {
    const outer = frame.current!.getBoundingClientRect();
    const find = (selector: string): Element | null => frame.current!.querySelector(selector);
    const inner = (find(".current") ?? find(".final.visited") ?? find("circle"))?.getBoundingClientRect();
    if (!inner) return;
    const gap = (start: "left" | "top", size: "width" | "height"): number =>
      inner[start] + inner[size] / 2 - outer[start] - outer[size] / 2;
    frame.current!.scrollBy(gap("left", "width"), gap("top", "height"));
  }, [svg, isWhole]);

  return (
    <section className="panel graph" aria-label="Graph">
      <header className="title">
        <h2>Graph</h2>
        <span className="hint path">{run?.status.path.slice(-5).join(" → ")}</span>
        <button onClick={() => setWhole(!isWhole)}>{isWhole ? "Zoom in" : "Show all"}</button>
      </header>
      {!svg && (error ? <Problem>{error}</Problem> : <Hint>Drawing…</Hint>)}
      {/* The server's `markup` has escaped every name and label in it. */}
      <div
        className={`canvas ${isWhole ? "whole" : ""}`}
        ref={frame}
        tabIndex={0}
        dangerouslySetInnerHTML={{ __html: svg ?? "" }}
      />
    </section>
  );
}
