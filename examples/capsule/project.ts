// A tiny Node project in a temporary git repository.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { pipeline } from "./agent.js";

export const task = {
  task: "slug",
  goal: "Add slug(title) in src/slug.js, which turns a title into a URL slug, and export it from the package.",
};

export function git(repo: string, ...args: string[]): string {
  return execFileSync("git", args, { cwd: repo, encoding: "utf8" }).trimEnd();
}

export function createProject(): string {
  const repo = mkdtempSync(join(tmpdir(), "stateline-capsule-"));
  writeFileSync(join(repo, "package.json"), '{\n  "name": "blog",\n  "type": "module"\n}\n');
  mkdirSync(join(repo, "capsules"));
  writeFileSync(join(repo, "capsules/pipeline.yaml"), stringify(pipeline));
  git(repo, "init", "-q", "-b", "main");
  git(repo, "config", "user.name", "Example");
  git(repo, "config", "user.email", "example@example.com");
  git(repo, "config", "commit.gpgsign", "false");
  git(repo, "add", "-A");
  git(repo, "commit", "-q", "-m", "Start the project");
  return repo;
}
