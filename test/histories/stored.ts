// The stored files: one folder for each release, and in it one gzipped JSON file for each scenario.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync, gzipSync } from "node:zlib";

export interface Recording {
  /** The kinds of state that its runs entered. */
  kinds: string[];
  /** Each run's executions, oldest first. A history is in Temporal's JSON form. */
  executions: { workflowId: string; history: unknown }[];
}

export const FOLDER = fileURLToPath(new URL("./stored", import.meta.url));
const SUFFIX = ".json.gz";

export const fileOf = (release: string, scenario: string) => join(FOLDER, release, scenario + SUFFIX);

export function write(file: string, recording: Recording, overwrite: boolean) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, gzipSync(JSON.stringify(recording), { level: 9 }), { flag: overwrite ? "w" : "wx" });
}

export function readAll() {
  return readdirSync(FOLDER).flatMap((release) =>
    readdirSync(join(FOLDER, release)).map((name) => {
      const scenario = name.slice(0, -SUFFIX.length);
      const recording = JSON.parse(gunzipSync(readFileSync(fileOf(release, scenario))).toString()) as Recording;
      return { release, scenario, ...recording };
    }),
  );
}

/** Replay needs none of these, and they name the machine, its folders or its processes. */
const PRIVATE =
  /^(\w*identity|stackTrace|workerVersion|binaryChecksum|buildId\w*|prevAutoResetPoints|workerControlTaskQueue)$/i;

export function scrub(json: string): unknown {
  return JSON.parse(json, (key, value) => {
    if (PRIVATE.test(key)) return undefined;
    return key === "taskQueue" && value.normalName ? { ...value, name: "sticky" } : value;
  });
}

/** All the text in a history, with its payloads decoded. */
export function textOf(history: unknown) {
  return JSON.stringify(history, (key, value) =>
    key === "data" && typeof value === "string" ? Buffer.from(value, "base64").toString() : value,
  );
}
