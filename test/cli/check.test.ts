import { readdirSync } from "node:fs";
import type { Command } from "commander";
import { expect, it } from "vitest";
import { cli, inRepo } from "./cli.js";

it("passes a sound module", async () => {
  expect(await cli(["check", inRepo("test/cli/fixtures/desk.ts")])).toMatchObject({
    code: 0,
    stdout: "✓ desk\n✓ talk\n",
  });
});

it("names a fault and exits non-zero", async () => {
  const { code, stdout } = await cli(["check", inRepo("test/cli/fixtures/broken.js")]);
  expect(stdout).toMatch(/✗ broken\n.*error .*nowhere/s);
  expect(code).toBe(1);
});

it("names a missing module, as JSON when asked", async () => {
  const { code, stdout } = await cli(["check", "absent.ts", "--json"]);
  expect(JSON.parse(stdout).error.message).toMatch(/no file .*absent\.ts/);
  expect(code).toBe(1);
});

it("lists every command, and gives an example for each that is not a group", async () => {
  const { stdout } = await cli(["--help"]);
  for (const file of readdirSync(inRepo("src/cli/commands"))) {
    const name = file.replace(/\.ts$/, "");
    const command: Command = (await import(inRepo(`src/cli/commands/${file}`)))[`${name}Command`]();
    let help = "";
    command.configureOutput({ writeOut: (text) => void (help += text) }).outputHelp();
    if (command.commands.length === 0) expect(help).toContain(`stateline ${name} `);
    expect(stdout).toContain(`\n  ${name} `);
  }
});
