// Reads capsules and pipelines, from the working copy or from commits.
import { join } from "node:path";
import { shellQuote } from "../../util/text.js";
import { pipelineSchema, type FullPipeline } from "../pipeline.js";
import { attempt, CapsuleError, fail } from "../problem.js";
import { capsuleSchema, type Capsule } from "./capsule.js";
import { fields, git, only, readBlob, resolveCommit, type Repo } from "./git.js";
import { parseSource, type Source } from "./source.js";
import { readIfPresent } from "./text.js";

export interface Version {
  commit: string;
  source: Source<Capsule>;
}

export async function readCapsule(repo: Repo, file: string): Promise<Source<Capsule>> {
  const bytes = await readIfPresent(join(repo.root, file));
  if (!bytes)
    fail("missing", { file }, "The capsule is missing.", `Restore it: \`git checkout HEAD -- ${shellQuote(file)}\`.`);
  return parseSource(file, bytes, capsuleSchema);
}

/** From a commit, or else from the working copy. */
export async function readPipeline(repo: Repo, file: string, commit?: string): Promise<FullPipeline> {
  const bytes = await (commit ? readBlob(repo, commit, file) : readIfPresent(join(repo.root, file)));
  if (!bytes)
    fail(
      "missing",
      { file },
      "The pipeline is missing.",
      "Restore it, or get a starter with `stateline capsule new <task>`.",
    );
  return parseSource(file, bytes, pipelineSchema).value;
}

/** Each committed version of the capsule that can be read, oldest first. */
export async function versionsOf(repo: Repo, file: string): Promise<Version[]> {
  if (!(await resolveCommit(repo, "HEAD"))) return [];
  const versions = [];
  for (const commit of fields(
    await git(repo, ["rev-list", "--topo-order", "--reverse", "HEAD", ...only(file)]),
    "\n",
  )) {
    const bytes = await readBlob(repo, commit, file);
    const source = bytes && (await attempt(() => parseSource(file, bytes, capsuleSchema)));
    if (source && !(source instanceof CapsuleError)) versions.push({ commit, source });
  }
  return versions;
}
