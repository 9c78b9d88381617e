// What the latest save has done: to the machine, and to the runs that wait in it.
import { useState, type ReactNode } from "react";
import { newsOf, strandedBy } from "../../dev/news.js";
import type { Project } from "../watch.js";
import { linkTo } from "./links.js";

export function Reload({ project }: { project: Project }): ReactNode {
  const [dismissed, dismiss] = useState<string>();
  const { status, problems, reload, generation } = project;
  // What has been dismissed stays so, until there is something else to say.
  const subject = JSON.stringify([generation, status, problems, project.error]);
  const hasErrors = problems.some(({ severity }) => severity === "error");
  // The error would only repeat the problems.
  const news = newsOf({ ...project, error: hasErrors ? "The worker still has the code from before." : project.error });
  const runs = (status === "ready" && reload?.runs) || [];
  const isShown = dismissed !== subject && (news !== "" || problems.length > 0);
  return (
    <div role="status">
      {isShown && (
        <section
          className={`notice ${status === "ready" && (!news || strandedBy(reload).length > 0) ? "warning" : status}`}
          aria-label="Reload"
        >
          <div>
            <strong>{news}</strong>
            <ul>
              {problems.map(({ agent, severity, code, message }, index) => (
                <li key={index}>
                  {agent}: {severity} <code>{code}</code> {message}
                </li>
              ))}
              {runs.flatMap(({ run, problems: own }) =>
                own.map(({ code, message }, index) => (
                  <li key={`${run} ${index}`}>
                    <a href={linkTo(run)}>{run}</a>: <code>{code}</code> {message}
                  </li>
                )),
              )}
            </ul>
          </div>
          <button onClick={() => dismiss(subject)}>Dismiss</button>
        </section>
      )}
    </div>
  );
}
