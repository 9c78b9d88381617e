import { execFile } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, inject, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { git } from "./project.js";

it("takes the task to done by its command, on a scripted model", async ({ signal }) => {
  const env = {
    ...process.env,
    TEMPORAL_ADDRESS: inject("address"),
    TEMPORAL_NAMESPACE: inject("namespace"),
    OPENAI_API_KEY: "",
    OPENAI_BASE_URL: "",
  };
  const { stdout } = await promisify(execFile)(process.execPath, ["--import", "tsx", "examples/capsule/main.ts"], {
    env,
    signal,
    killSignal: "SIGKILL",
  });
  const repo = /^Model: scripted\. Repository: (.+)$/m.exec(stdout)![1];
  onTestFinished(() => rmSync(repo, { recursive: true }));

  expect(stdout).toContain('Refused "capsules/slug/brief.md"');
  expect(stdout).toContain("implementer, again: its handoff failed");
  expect(git(repo, "log", "--reverse", "--format=%s").split("\n")).toEqual([
    "Start the project",
    "slug: Start the task",
    "slug: Hand from analyst to designer",
    "slug: Hand from designer to implementer",
    "slug: Stop at implementer for a person",
    "slug: Resume at implementer",
    "slug: Hand from implementer to verifier",
    "slug: Finish as verifier",
  ]);
  expect(git(repo, "status", "--porcelain")).toBe("");
  expect(parse(readFileSync(join(repo, "capsules/slug/capsule.yaml"), "utf8"))).toMatchObject({
    status: "done",
    evidence: [
      { role: "implementer", exit_code: 0 },
      { role: "verifier", exit_code: 0 },
    ],
  });
});
