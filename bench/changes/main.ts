// npx tsx bench/changes/main.ts --help
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Argument, Command, InvalidArgumentError } from "commander";
import { positiveInteger } from "../../src/cli/options.js";
import { isScripted, playersOf } from "./players.js";
import { scale } from "./scale.js";
import { changes, cheaper, harm, record } from "./stages.js";

const STAGES = { record, changes, cheaper, harm, scale };

interface Options {
  model: string;
  second?: string;
  out: string;
  conversations: number;
  again: number;
}

function source(text: string): string {
  if (isScripted(text) || existsSync(text)) return text;
  throw new InvalidArgumentError("Give the path of a GGUF file, or `scripted`.");
}

async function main(stages: (keyof typeof STAGES)[], { model, second, out, ...sizes }: Options): Promise<void> {
  if (stages.includes("cheaper") && !second) throw new Error("The stage `cheaper` needs --second.");
  mkdirSync(out, { recursive: true });
  const cache = join(out, "replies");
  const players = { first: playersOf(model, cache), second: second ? playersOf(second, cache) : undefined };
  for (const stage of stages) {
    const figures = await STAGES[stage]({ folder: out, ...players, ...sizes, log: console.error });
    const label = isScripted(model) ? "\n\nThe model is scripted: this says nothing about a real model." : "";
    writeFileSync(join(out, `${stage}.md`), `${figures}${label}\n`);
    console.log(`## ${stage}\n\n${figures}${label}\n`);
  }
}

await new Command("npx tsx bench/changes/main.ts")
  .description("Measures whether `stateline compare` tells harmful changes from harmless ones. See bench/changes.md.")
  .addArgument(new Argument("<stages...>", "`record` comes first").choices(Object.keys(STAGES)))
  .requiredOption("--model <model>", "a GGUF file, or `scripted`", source)
  .option("--second <model>", "the cheaper one: a GGUF file, or `scripted-small`", source)
  .requiredOption("--out <folder>", "for the cases, the figures, and the replies from which it resumes")
  .option("--conversations <count>", "how many to record", positiveInteger, 60)
  .option(
    "--again <count>",
    "how many to play for each state in `cheaper`, and each change in `harm`",
    positiveInteger,
    20,
  )
  .action(main)
  .parseAsync()
  .catch((error: unknown) => {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  });
