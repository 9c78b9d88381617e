// Finds the user's own files in an error.
import { existsSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isUsersFile } from "../worker/load.js";

/** An absolute path or URL of a module, with its line and column if it has them. A stack may put a query before those. */
const PLACE =
  /(?<=^|[\s('"])((?:file:\/\/\/|\/|[A-Z]:\\)(?:(?! \/)[^\n:'"])*\.(?:[cm]?[jt]sx?|json))\b(?:\?[^\s:]*)?((?::\d+)*)/g;
const RELATIVE_IMPORT = /['"](\.\.?\/[^'"\n]+)['"]/g;

function placesIn(text = ""): { file: string; position: string }[] {
  return [...text.matchAll(PLACE)]
    .filter(([, name]) => !name!.startsWith("file:") || URL.canParse(name!))
    .map(([, name, position]) => ({
      file: name!.startsWith("file:") ? fileURLToPath(name!) : name!,
      position: position!,
    }))
    .filter(({ file }) => isUsersFile(file));
}

/** Where in the user's code an error was thrown, as in "agent.ts:12:5". */
export function placeOf(error: unknown): string | undefined {
  const stack = error instanceof Error ? error.stack : undefined;
  const place = placesIn(stack).find(({ file, position }) => position && existsSync(file));
  return place && relative(process.cwd(), place.file) + place.position;
}

/** Adds that to the error's message, unless it names a file already. */
export function withPlace(error: unknown): unknown {
  const place = placeOf(error);
  if (!place || !(error instanceof Error) || placesIn(error.message).length > 0) return error;
  if (!error.message.includes(place)) Reflect.set(error, "message", `${error.message} (at ${place})`);
  return error;
}

/** The files whose mending may end the error. Some may not exist yet. */
export function filesNamedIn(error: unknown): string[] {
  const text = error instanceof Error ? `${error.message}\n${error.stack}` : "";
  const files = placesIn(text).map(({ file }) => file);
  const imported = [...text.matchAll(RELATIVE_IMPORT)].flatMap(([, name]) =>
    files.slice(0, 1).map((importer) => resolve(dirname(importer), name!)),
  );
  return [...new Set([...files, ...imported])];
}
