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

/** Adds the file and line to the message of an error that the user's code has thrown, unless it names a file already. */
export function withPlace(error: unknown): unknown {
  if (!(error instanceof Error) || placesIn(error.message).length > 0) return error;
  const place = placesIn(error.stack).find(({ file, position }) => position && existsSync(file));
  const where = place && `(at ${relative(process.cwd(), place.file)}${place.position})`;
  if (where && !error.message.endsWith(where)) Reflect.set(error, "message", `${error.message} ${where}`);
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
