// What `stateline check` passes, a worker runs.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { cli, inRepo } from "../cli/cli.js";
import { startRig } from "../support/rig.js";

const root = realpathSync(mkdtempSync(join(tmpdir(), "stateline-sandbox-")));
symlinkSync(inRepo("node_modules"), join(root, "node_modules"));
afterAll(() => rmSync(root, { recursive: true }));

/**
 * `head` must define `VALUE`, which the agent returns.
 * Each project replaces the last, because webpack's cache is only of use to the same tsconfig.json.
 */
function project(head: string, files: Record<string, string> = {}, exported = "export { hello };") {
  const folder = join(root, "project");
  rmSync(folder, { recursive: true, force: true });
  const paths = { stateline: [inRepo("src/index.ts")], "@/*": ["./src/*"] };
  const all = {
    "package.json": '{ "type": "module" }',
    "tsconfig.json": JSON.stringify({ compilerOptions: { paths } }),
    "src/agent.ts": `import { agent } from "stateline";
      import { z } from "zod";
      ${head}
      const hello = agent({ name: "hello", input: z.null(), data: z.object({}), output: z.unknown() })
        .machine({ init: () => ({}), initial: "done", states: { done: { kind: "final", output: () => VALUE } } });
      ${exported}`,
    ...files,
  };
  for (const [path, text] of Object.entries(all)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  const env = { TSX_TSCONFIG_PATH: join(folder, "tsconfig.json") };
  return { folder, stateline: (command: string) => cli([command, "src/agent.ts"], { cwd: folder, env }) };
}

test("tsconfig's `paths` and a package that is only source are bundled", async () => {
  const { stateline } = project('import { A } from "@/lib/shapes"; import { B } from "shared"; const VALUE = A + B;', {
    "src/lib/shapes.ts": "export const A: number = 1;",
    "node_modules/shared/package.json": '{ "name": "shared", "type": "module", "exports": "./index.ts" }',
    "node_modules/shared/index.ts": "export const B: number = 2;",
  });
  expect(await stateline("bundle")).toMatchObject({ code: 0, stderr: "" });
});

test.each([
  ["check", 'import { existsSync } from "node:fs"; const VALUE = existsSync("x");', "node:fs, in src/agent.ts"],
  ["check", "const VALUE = process.env.LIMIT ?? 1;", "process is not defined"],
  ["bundle", 'const VALUE = Buffer.byteLength("x");', "Buffer is not defined"],
])("`%s` refuses: %s", async (command, head, cause) => {
  expect(await project(head).stateline(command)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
});

test("an agent inside a default export runs", async () => {
  const { folder } = project("const VALUE = 7;", {}, "export default { hello };");
  const rig = await startRig({ agents: pathToFileURL(join(folder, "src/agent.ts")), models: {} });
  onTestFinished(() => rig.close());
  const run = await rig.client.start("hello", { input: null });
  expect(await run.settled()).toMatchObject({ output: 7 });
});
