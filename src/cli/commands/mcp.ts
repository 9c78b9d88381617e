import { existsSync } from "node:fs";
import type { Command } from "commander";
import { checkServer, serverName, type McpServerOptions } from "../../mcp/address.js";
import { contractsSource } from "../../mcp/contracts.js";
import { literal } from "../../mcp/zod-source.js";
import { millis } from "../../util/duration.js";
import { codedError } from "../../util/errors.js";
import { command, duration, repeated } from "../options.js";
import { note, writeOut } from "../output.js";
import { count, line } from "../text.js";

interface Flags {
  header?: string[];
  env?: string[];
  tool?: string[];
  out?: string;
  force?: boolean;
  timeout: string;
}

export function mcpCommand(): Command {
  return command("mcp", "Write an MCP server's tools as TypeScript contracts", [
    "mcp --out files.ts -- npx mcp-server-filesystem ./notes",
    'mcp https://example.com/mcp --header "Authorization: Bearer $TOKEN"',
  ])
    .argument("<server...>", "the server's URL, or after -- its command and arguments")
    .option("--header <header>", '"Name: value", for a URL; may be repeated', repeated)
    .option("--env <variable>", "NAME=value, or NAME to pass yours on, for a command; may be repeated", repeated)
    .option("--tool <name>", "write only this tool; may be repeated", repeated)
    .option("--out <file>", "write to this file and not to stdout")
    .option("--force", "replace the file if it exists")
    .option("--timeout <duration>", "how long the server may take", duration, "60s")
    .action(writeContracts);
}

async function writeContracts(words: string[], flags: Flags): Promise<void> {
  const server = parseServer(words, flags);
  checkServer(server);
  if (flags.out && !flags.force && existsSync(flags.out)) {
    throw codedError("cannot-write", `${flags.out} exists, and may hold your edits. Pass --force to replace it.`);
  }

  const { Connection } = await import("../../mcp/connection.js");
  const connection = new Connection(server);
  const listing = await connection.listTools(millis(flags.timeout)).finally(() => connection.close());
  if (listing.length === 0) throw codedError("not-found", `MCP server "${serverName(server)}" lists no tools.`);
  const missing = flags.tool?.find((name) => !listing.some((tool) => tool.name === name));
  if (missing !== undefined) {
    const names = listing.map((tool) => literal(tool.name)).join(", ");
    throw codedError("not-found", `The server has no tool ${literal(missing)}. It has ${names}.`);
  }

  const wanted = listing.filter((tool) => flags.tool?.includes(tool.name) ?? true);
  const tools = wanted.filter(({ inputSchema }) => inputSchema);
  const refused = wanted.filter(({ inputSchema }) => !inputSchema).map(({ name }) => literal(name));
  const refusal = `Left out, for want of an \`inputSchema\` that describes an object: ${refused.join(", ")}.`;
  if (refused.length > 0 && (flags.tool || tools.length === 0)) throw codedError("invalid-argument", refusal);
  if (refused.length > 0) note(refusal);
  const source = contractsSource(tools);
  if (!flags.out) return void process.stdout.write(source);
  await writeOut(flags.out, source);
  note(`Wrote ${count(tools.length, "contract")} to ${line(flags.out)}.`);
}

function parseServer([first = "", ...args]: string[], { header = [], env = [] }: Flags): McpServerOptions {
  if (!/^[a-z]+:\/\//i.test(first)) {
    if (header.length > 0)
      throw codedError("invalid-argument", "--header is for a URL. Give a command its secrets with --env.");
    return { command: first, args, env: Object.fromEntries(env.map(parseVariable)) };
  }
  if (args.length > 0)
    throw codedError("invalid-argument", 'A URL takes no arguments. Put a header in quotes: --header "Name: value".');
  if (env.length > 0)
    throw codedError("invalid-argument", "--env is for a command. Give a URL its secrets with --header.");
  return { url: first, headers: Object.fromEntries(header.map(parseHeader)) };
}

function parseHeader(header: string): [string, string] {
  const colon = header.indexOf(":");
  if (colon < 1) throw codedError("invalid-argument", '--header must have the form "Name: value".');
  return [header.slice(0, colon).trim(), header.slice(colon + 1).trim()];
}

function parseVariable(variable: string): [string, string] {
  const [name = "", given] = variable.split(/=(.*)/s);
  const value = given ?? process.env[name];
  if (value === undefined)
    throw codedError("invalid-argument", "--env names a variable that is not set. Set it, or write NAME=value.");
  return [name, value];
}
