// How the worker of `stateline dev` imports the user's modules, and learns which files they are made of.
import { readFileSync } from "node:fs";
import { Session } from "node:inspector";
import { isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isUsersFile, nearest, tsconfigOf } from "../../worker/load.js";

/**
 * Left to itself, each import of TypeScript loads all that it imports anew, Stateline too, so that the process stays plain.
 * This process is the user's alone, and can have the loader for good. CommonJS would need a second one.
 */
export async function shareModules(module: string): Promise<void> {
  const path = resolve(module);
  const hasLoader = /\btsx\b/.test([...process.execArgv, process.env.NODE_OPTIONS].join(" "));
  if (hasLoader || !/\.m?ts$/.test(path)) return;
  const manifest = nearest("package.json", path);
  if (!manifest || !/"type"\s*:\s*"module"/.test(readFileSync(manifest, "utf8"))) return;
  (await import("tsx/esm/api")).register({ tsconfig: tsconfigOf(path) });
}

/**
 * Notes the user's files as V8 compiles them, until the function that it returns is called. Only the inspector knows of
 * them all, whatever has loaded them and whether or not that failed.
 */
export function noteFiles(): () => string[] {
  const [session, files] = [new Session(), new Set<string>()];
  session.connect();
  session.post("Debugger.enable");
  session.post("Debugger.setSkipAllPauses", { skip: true });
  session.on("Debugger.scriptParsed", ({ params: { url } }) => {
    const file = (url.startsWith("file:") ? fileURLToPath(url) : url).replace(/\?.*/, "");
    if (isAbsolute(file) && isUsersFile(file)) files.add(file);
  });
  return () => (session.disconnect(), [...files]);
}
