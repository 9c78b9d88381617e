// A release's own source, taken from git, with this folder's fixtures beside it.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { inRepo, launch } from "../cli/cli.js";

export type Checkout = ReturnType<typeof checkOut>;

/** Under CI a clone that lacks the commit is a failure. */
export function isAbsent(commit: string): boolean {
  if (process.env.CI || spawnSync("git", ["cat-file", "-e", commit], { cwd: inRepo("") }).status === 0) return false;
  console.warn(`Skipping the tests of a release: this copy lacks the commit ${commit}.`);
  return true;
}

export function checkOut(commit: string) {
  // Inside the checkout, so that its packages are found.
  mkdirSync(inRepo(".stateline"), { recursive: true });
  const folder = mkdtempSync(inRepo(".stateline/release-"));
  const files = ["src", "package.json", "tsconfig.json"];
  execFileSync("git", ["archive", "--output", join(folder, "all.tar"), commit, ...files], { cwd: inRepo("") });
  execFileSync("tar", ["xf", "all.tar"], { cwd: folder });
  for (const name of readdirSync(inRepo("test/releases")).filter((it) => it.endsWith(".fixture.ts")))
    cpSync(new URL(name, import.meta.url), join(folder, name));

  return {
    folder,
    /** Runs a fixture in a process of its own, in which "stateline" is this release. */
    launch: (fixture: string, args: string[]) =>
      launch(relative(inRepo(""), join(folder, fixture)), args, {
        cwd: folder,
        env: { TSX_TSCONFIG_PATH: join(folder, "tsconfig.json") },
      }),
    remove: () => rmSync(folder, { recursive: true }),
  };
}
