// The other files here are compiled, never run. Those with `@ts-expect-error` prove that mistakes do not compile.
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { check } from "stateline";
import ts from "typescript";
import { expect, test } from "vitest";
import { capsule } from "./capsule.js";
import { claim } from "./listening.js";
import { refund } from "./refund.js";
import { research, survey } from "./research.js";
import { sql } from "./sql.js";
import { trip } from "./trip.js";

const here = fileURLToPath(new URL(".", import.meta.url));

test("agents compile with no casts, and each marked mistake does not", () => {
  const root = `${here}../..`;
  const { options } = ts.parseJsonConfigFileContent(
    ts.readConfigFile(`${root}/tsconfig.json`, ts.sys.readFile).config,
    ts.sys,
    root,
  );
  const files = readdirSync(here)
    .filter((name) => !name.endsWith(".test.ts"))
    .map((name) => here + name);
  const program = ts.createProgram(files, { ...options, declaration: true });
  const diagnostics = files.flatMap((file) => {
    const source = program.getSourceFile(file);
    return [
      ...program.getSyntacticDiagnostics(source),
      ...program.getSemanticDiagnostics(source),
      ...program.getDeclarationDiagnostics(source),
    ];
  });
  expect(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options))).toBe("");
});

test.each([refund, trip, research, survey, capsule, sql, claim])("check finds nothing in $contract.name", (agent) => {
  expect(check(agent)).toEqual([]);
});
