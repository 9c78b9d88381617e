// Turns Spider's tasks, and InterCode's recorded runs on them, into SQLite files and cases for `stateline eval`.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import Database from "better-sqlite3";
import { z } from "zod";
import { Table } from "../agent.js";

const Task = z.object({
  id: z.int(),
  db: z.string(),
  question: z.string(),
  gold: z.string(),
  goldRows: Table.shape.rows,
});
const Recording = z.object({ taskId: z.int(), model: z.string(), steps: z.array(z.object({ action: z.string() })) });

const [source] = process.argv.slice(2);
if (!source) throw new Error("Name the folder that holds tasks.jsonl, runs-MODEL.jsonl and databases/NAME.sql.");
const target = ".stateline/spider";
mkdirSync(target, { recursive: true });

for (const file of readdirSync(join(source, "databases"))) {
  const database = new Database(":memory:").exec(readFileSync(join(source, "databases", file), "utf8"));
  writeFileSync(join(target, `${basename(file, ".sql")}.db`), database.serialize());
}

const tasks = new Map(readLines(join(source, "tasks.jsonl"), Task).map((task) => [task.id, task]));
const scripts: Record<string, string[]> = {};
for (const file of readdirSync(source).filter((name) => name.startsWith("runs-"))) {
  const cases = readLines(join(source, file), Recording).map(({ taskId, model, steps }) => {
    const { db, question, gold, goldRows } = Task.parse(tasks.get(taskId));
    const id = `${model}/${taskId}`;
    scripts[id] = steps.map(({ action }) => withSingleQuotes(action));
    const expect = { rows: goldRows, ordered: /\border\s+by\b/i.test(gold) };
    return JSON.stringify({ id, input: { question }, memo: { database: join(target, `${db}.db`) }, expect });
  });
  const path = join(target, file.replace("runs-", ""));
  writeFileSync(path, `${cases.join("\n")}\n`);
  console.log(`${cases.length} cases in ${path}`);
}
writeFileSync(join(target, "scripts.json"), JSON.stringify(scripts));

function readLines<T>(path: string, schema: z.ZodType<T>): T[] {
  const lines = readFileSync(path, "utf8").trim().split("\n");
  return lines.map((line) => schema.parse(JSON.parse(line)));
}

/** The runs were made on MySQL, where "text" is a string. In SQLite it is a column. */
function withSingleQuotes(sql: string): string {
  return sql.replace(/'[^']*'|"([^"]*)"/g, (all, text?: string) =>
    text === undefined ? all : `'${text.replaceAll("'", "''")}'`,
  );
}
