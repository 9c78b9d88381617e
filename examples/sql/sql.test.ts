import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { explore, scriptedModel, simulate } from "stateline/testing";
import { afterAll, describe, expect, it } from "vitest";
import { cli, inRepo, launch } from "../../test/cli/cli.js";
import { sql } from "./agent.js";
import { sampleLibrary } from "./library.js";
import { score } from "./score.js";
import { query, sqlTools } from "./tools.js";

const cwd = mkdtempSync(join(tmpdir(), "sql-"));
const library = sampleLibrary(join(cwd, "data", "library.db"));
afterAll(() => rmSync(cwd, { recursive: true }));

const execute = (state: string, sql: string) => ({ state, call: "execute", args: { sql } });
const submit = (state: string) => ({ state, call: "choose", args: { to: "end" } });

describe("the machine", () => {
  it("sends a failed query to error and a good one to verify, and refuses to submit elsewhere", async () => {
    const model = scriptedModel([
      execute("observe", "DESCRIBE books"),
      execute("solve", "SELECT count(*) FROM book"),
      submit("error"),
      execute("error", "SELECT count(*) FROM books"),
      submit("verify"),
    ]);
    const tools = sqlTools(() => library);
    const run = simulate(sql, { input: { question: "How many?" }, models: { default: model }, tools });
    expect(await run.result()).toMatchObject({ sql: "SELECT count(*) FROM books", rows: [[5]] });
    expect((await run.status()).path).toEqual(["init", "observe", "solve", "error", "verify", "end"]);
    expect(model.requests[0].run.data.tables).toEqual(["books", "loans"]);
    model.assertDone();
  });

  it("completes only from verify, whatever the model does", async () => {
    const { outcomes } = await explore(sql, {
      walks: 40,
      invariants: {
        "only verify submits": ({ state, path }) => state !== "end" || path.at(-2) === "verify",
      },
    });
    expect(outcomes.completed).toBeGreaterThan(0);
  });

  it("gives up when the model goes on past ten statements", async () => {
    const lines = Array.from({ length: 11 }, (_, index) => execute(index ? "verify" : "observe", `SELECT ${index}`));
    const models = { default: scriptedModel(lines) };
    const run = simulate(sql, { input: { question: "How many?" }, models, tools: sqlTools(() => library) });
    await expect(run.result()).rejects.toThrow("Nothing was submitted in 10 statements.");
    models.default.assertDone();
  });
});

describe("execute", () => {
  it.each([
    "DELETE FROM books RETURNING id",
    "WITH doomed AS (SELECT 1) DELETE FROM books RETURNING id",
    "SELECT 1; DROP TABLE books",
    "PRAGMA journal_mode = WAL",
    `/* SELECT */ ATTACH '${join(cwd, "data", "other.db")}' AS other`,
    `VACUUM INTO '${join(cwd, "data", "copy.db")}'`,
    "SELECT load_extension('none')",
  ])("refuses, and writes nothing: %s", async (statement) => {
    const before = readFileSync(library);
    await expect(query(library, statement)).rejects.toMatchObject({ name: "ToolError" });
    expect(readFileSync(library).equals(before)).toBe(true);
    expect(readdirSync(join(cwd, "data"))).toEqual(["library.db"]);
  });

  it("caps rows and bytes, and stops a query that never ends", async () => {
    const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT";
    const capped = await query(library, `${endless} i FROM n`, { maxRows: 2 });
    expect(capped).toMatchObject({ rows: [[1], [2]], truncated: true });
    expect((await query(library, `${endless} i FROM n`, { maxBytes: 10 })).rows).toHaveLength(3);
    await expect(query(library, `${endless} count(*) FROM n`, { maxMs: 200 })).rejects.toThrow("more than 200 ms");
    expect((await query(library, "-- still working\nSELECT 1")).rows).toEqual([[1]]);
  });

  it("describes a table, and keeps what JSON cannot hold as text", async () => {
    expect((await query(library, "desc `loans`;")).rows[1]).toEqual(["book", "INTEGER", 0, "books.id"]);
    const { rows } = await query(library, "SELECT 9007199254740993, 1e999, x'00ff', NULL");
    expect(rows).toEqual([["9007199254740993", "Infinity", "[blob of 2 bytes]", null]]);
  });
});

it("scores rows as a multiset, and their order only where it was asked for", () => {
  const output = { columns: ["n"], rows: [[2], [0.1 + 0.2], [2]], truncated: false };
  expect(score({ output, expect: { rows: [[0.3], [2], [2]] } })).toBe(true);
  expect(score({ output, expect: { rows: [[0.3], [2], [2]], ordered: true } })).toBe(false);
  expect(score({ output, expect: { rows: [[0.3], [2]] } })).toBe(false);
});

it("runs on Temporal by its one command", async () => {
  const { code, stdout, stderr } = await launch("examples/sql/main.ts", [], { cwd }).done;
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(
    /Model: scripted[^]*no such column: author\nerror[^]*verify\nend\n {2}author\n {2}Jane Austen/,
  );
});

it("solves its own cases under stateline eval", async () => {
  const { stdout } = await cli(["eval", inRepo("examples/sql/agent.ts"), inRepo("examples/sql/cases.jsonl")], { cwd });
  expect(stdout).toMatch(/success +3\/3 \(100.0%\) +3\/3/);
});

const spider = inRepo("../shared/data/sql");
it.skipIf(!existsSync(spider))("agrees with InterCode's scorer on recorded runs (needs ../shared/data)", async () => {
  expect((await launch("examples/sql/spider/prepare.ts", [spider], { cwd }).done).code).toBe(0);
  const args = [inRepo("examples/sql/spider/setup.ts"), ".stateline/spider/gpt-4.jsonl", "--limit", "25", "--json"];
  const { agents } = JSON.parse((await cli(["eval", ...args], { cwd })).stdout);
  const recorded = readFileSync(join(spider, "runs-gpt-4.jsonl"), "utf8").split("\n").slice(0, 25);
  const solved = recorded.map((line) => JSON.parse(line).solved);
  expect(solved).toContain(false);
  expect(agents[0].trials.map(({ success }) => success)).toEqual(solved);
});
