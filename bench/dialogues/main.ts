// npm run dialogues -- --help
import { existsSync, statSync } from "node:fs";
import { openai } from "stateline/worker";
import { unconstrainedLocal } from "../../src/models/local/local.js";
import { cached } from "../../src/testing/cache.js";
import { readCorpus, sample, type Dialogue } from "./corpus.js";
import { Meter } from "./meter.js";
import { readOptions, type Options } from "./options.js";
import { ARMS, play, type Arm } from "./play.js";
import { constrainedPlayer, oraclePlayer, toolCallingPlayer, type Player } from "./players.js";
import { figuresOf, tableOf, type Entry } from "./report.js";

/** The prompts of all arms take turns, and reading one again is most of a local model's time. */
const CACHED_PROMPTS = 12;

function playerOf({ model, baseUrl, toolCalls, cache }: Options): { name: string; player: Player } {
  if (model === "oracle") return { name: "oracle (no model: it answers from the labels)", player: oraclePlayer };
  const isFile = existsSync(model);
  const isLocal = baseUrl === undefined && (isFile || /^hf:|\.gguf$/i.test(model));
  if (isLocal && toolCalls)
    throw new Error("A local model calls no tools. Serve it and give --base-url, or drop --tool-calls.");
  const raw = isLocal
    ? unconstrainedLocal({ model, cachedPrompts: CACHED_PROMPTS })
    : openai({ model, baseURL: baseUrl });
  const kept = cached(raw, cache, JSON.stringify([raw.name, isFile ? statSync(model).size : model, baseUrl]));
  return { name: raw.name, player: toolCalls ? toolCallingPlayer(kept) : constrainedPlayer(kept) };
}

function dialoguesOf({ data, services, except = [], limit = Infinity, skip = 0 }: Options): Dialogue[] {
  const all = readCorpus(data);
  if (all.length === 0) throw new Error(`dialogues.jsonl in ${data} is empty.`);
  const known = [...new Set(all.map(({ service }) => service.service_name))];
  const unknown = [...(services ?? []), ...except].find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`No dialogue is of "${unknown}". The services are ${known.join(", ")}.`);
  const wanted = (services ?? known).filter((name) => !except.includes(name));
  const ofWanted = all.filter(({ service }) => wanted.includes(service.service_name));
  const left = sample(ofWanted, skip + limit).slice(skip);
  if (left.length === 0)
    throw new Error("No dialogue is left to play. Look at --data, --services, --except and --skip.");
  // One service after another, so that a model reads its tools once and then has them cached.
  return wanted.flatMap((name) => left.filter(({ service }) => service.service_name === name));
}

async function main(options: Options): Promise<void> {
  const dialogues = dialoguesOf(options);
  const { name, player } = playerOf(options);
  const arms = (options.arms ?? (Object.keys(ARMS) as Arm[])).map((arm) => {
    const meter = new Meter();
    return { arm, meter, modelAt: player(arm, meter), entries: [] as Entry[] };
  });

  for (const [index, dialogue] of dialogues.entries())
    for (const { arm, modelAt, entries } of arms) {
      const { transcript, ...played } = await play(dialogue, arm, modelAt);
      const entry = { id: dialogue.id, service: dialogue.service.service_name, ...played };
      entries.push(entry);
      if (options.transcripts) console.error(transcript.join("\n"));
      console.error(`${index + 1}/${dialogues.length} ${arm} ${JSON.stringify(entry)}`);
    }

  const figures = Object.fromEntries(arms.map(({ arm, entries, meter }) => [arm, figuresOf(entries, meter)]));
  console.log(
    options.json ? JSON.stringify({ model: name, arms: figures }, null, 2) : `Model: ${name}\n\n${tableOf(figures)}`,
  );
  const broken = arms.find(({ entries }) => entries.every(({ outcome }) => outcome === "failed"));
  if (broken)
    throw new Error(`Every run of ${broken.arm} failed, so its figures mean nothing: ${broken.entries[0]!.detail}`);
}

await main(readOptions()).catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
});
