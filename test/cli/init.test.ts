// What the project does once it is installed is in test/package/package.ts.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { writeProject } from "../../src/cli/init/write.js";

const FROM = "git+file:///srv/stateline.git";
const root = mkdtempSync(join(tmpdir(), "stateline-init-"));
afterAll(() => rmSync(root, { recursive: true }));

function folderWith(name: string, file: string) {
  const dir = join(root, name);
  mkdirSync(join(dir, "src"), { recursive: true });
  writeFileSync(join(dir, file), "mine");
  return dir;
}

it("writes nothing where a file of the project is in the way", async () => {
  const dir = folderWith("taken", "src/setup.ts");
  await expect(writeProject(dir)).rejects.toThrow("already has src/setup.ts, so nothing was written");
  expect(readdirSync(dir, { recursive: true })).toEqual(["src", join("src", "setup.ts")]);
  expect(readFileSync(join(dir, "src/setup.ts"), "utf8")).toBe("mine");
});

it("keeps a README, and gives the project a name that npm takes", async () => {
  const dir = folderWith("My Agents!", "README.md");
  expect(await writeProject(dir, FROM)).toMatchObject({ kept: ["README.md"] });
  expect(readFileSync(join(dir, "README.md"), "utf8")).toBe("mine");
  const manifest = JSON.parse(readFileSync(join(dir, "package.json"), "utf8"));
  expect(manifest).toMatchObject({ name: "my-agents", dependencies: { stateline: FROM } });
});

it("refuses a folder that is a file", async () => {
  await expect(writeProject(join(folderWith("file", "notes"), "notes"), FROM)).rejects.toThrow("ENOTDIR");
});
