// Writes a file of cases, one at a time.
import { appendFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Case } from "../../testing/cases/case.js";
import { codedError } from "../../util/errors.js";
import { print } from "../output.js";
import { json } from "../text.js";

/** With no path it prints them. A file that is there stays as it is until `work` has ended and has given a case. */
export async function writingCases<T>(
  path: string | undefined,
  work: (write: (found: Case) => void) => Promise<T>,
): Promise<T> {
  if (path === undefined) return work((found) => print(json(found)));
  const draft = `${path}.${process.pid}.part`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    // Cases hold what users have written.
    writeFileSync(draft, "", { mode: 0o600 });
  } catch (cause) {
    throw codedError(
      "cannot-write",
      `Cannot write ${path} (${(cause as NodeJS.ErrnoException).code}). Give another path.`,
      { cause },
    );
  }
  let written = 0;
  try {
    const result = await work((found) => (written++, appendFileSync(draft, `${json(found)}\n`)));
    if (written > 0) renameSync(draft, path);
    return result;
  } finally {
    rmSync(draft, { force: true });
  }
}
