import { build } from "esbuild";
import { expect, test } from "vitest";

test("importing the client loads neither the engine nor the kinds of state", async () => {
  const { metafile } = await build({
    entryPoints: ["src/client.ts"],
    bundle: true,
    packages: "external",
    write: false,
    metafile: true,
    format: "esm",
  });
  const loaded = new Set(["src/client.ts"]);
  for (const file of loaded)
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) if (kind !== "dynamic-import") loaded.add(path);
  expect(loaded).toContain("src/client/run.ts");
  expect(
    [...loaded].filter((path) => /machine\/(engine|states|grounding|prompt|definition\/kinds)\//.test(path)),
  ).toEqual([]);
});
