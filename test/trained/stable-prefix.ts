// Does a trained model do worse where its requests grow across states, or where states leave their results behind?
// Usage: npx tsx test/trained/stable-prefix.ts URL FOLDER [CASES]
// URL is a Chat Completions server that calls tools. Replies are kept in FOLDER, so a run that was stopped resumes.
// A model wrote the cases. The wording of a state's note was chosen on the first two.
import { agent, tool } from "stateline";
import { simulate } from "stateline/testing";
import { implement, openai, type Model } from "stateline/worker";
import { z } from "zod";
import { cached } from "../../src/testing/cache.js";

const CASES = [
  { order: "A-1042", parcel: "ZX-4471", article: 5520, town: "Bristol", count: 14 },
  { order: "K-77", parcel: "QT-9", article: 310, town: "Valencia", count: 0 },
  { order: "B-2290", parcel: "LM-803", article: 77, town: "Braga", count: 3 },
  { order: "R-5", parcel: "AB-12", article: 9014, town: "Lyon", count: 120 },
  { order: "T-6618", parcel: "HV-2750", article: 468, town: "Graz", count: 41 },
  { order: "C-301", parcel: "NP-66", article: 1203, town: "Turin", count: 8 },
  { order: "M-94", parcel: "DK-519", article: 25, town: "Ghent", count: 0 },
  { order: "F-8807", parcel: "WE-31", article: 7740, town: "Malmo", count: 62 },
];
type Case = (typeof CASES)[number];

const ARMS = [
  { name: "plain", stablePrefix: false, context: "shared" },
  { name: "stable prefix", stablePrefix: true, context: "shared" },
  { name: "scratch", stablePrefix: false, context: "scratch" },
] as const;

const read = <Shape extends z.ZodRawShape>(description: string, shape: Shape) =>
  tool({ description, effect: "read", input: z.object(shape), output: z.string() });
const Found = z.object({ parcel: z.string(), article: z.int(), town: z.string(), count: z.int() });

/** Each state has its own tool and its own form of `finish`, and needs what the first one found. */
function enquiry(context: "shared" | "scratch") {
  const common = { kind: "model", context } as const;
  // Left to itself, a small model finishes at once with made-up values, and every arm solves nothing.
  const needs = (name: "getOrder" | "trackParcel" | "stock") => ({
    tools: [name],
    onTool: { [name]: () => ({ called: name }) },
    verify: ({ data }: { data: { called?: string } }) => (data.called === name ? undefined : `Call ${name} first.`),
  });
  return agent({
    name: "enquiry",
    input: z.object({ order: z.string() }),
    data: Found.partial().extend({ order: z.string(), called: z.string().optional() }),
    output: z.null(),
    tools: {
      getOrder: read("Fetch an order.", { order: z.string() }),
      trackParcel: read("Find where a parcel is.", { code: z.string() }),
      stock: read("Say how many of an article are in stock.", { article: z.int() }),
    },
  }).machine({
    init: ({ input }) => input,
    initial: "look",
    budget: { modelCalls: 15 },
    states: {
      look: {
        ...common,
        prompt: "Fetch the order. Then finish with its parcel's code and its article's number.",
        ...needs("getOrder"),
        output: Found.pick({ parcel: true, article: true }),
        update: ({ output }) => output,
        next: "track",
      },
      track: {
        ...common,
        prompt: "Track the parcel. Then finish with the town that it is in.",
        ...needs("trackParcel"),
        output: Found.pick({ town: true }),
        update: ({ output }) => output,
        next: "count",
      },
      count: {
        ...common,
        prompt: "Look up the article's stock. Then finish with the count.",
        ...needs("stock"),
        output: Found.pick({ count: true }),
        update: ({ output }) => output,
        next: "done",
      },
      done: { kind: "final", output: () => null },
    },
  });
}

async function play(model: Model, context: "shared" | "scratch", { order, ...wanted }: Case) {
  const machine = enquiry(context);
  const { parcel, article, town, count } = wanted;
  const handlers = implement(machine, {
    getOrder: (args) =>
      args.order === order ? `Article ${article}, paid by card, sent as parcel ${parcel}.` : "None.",
    trackParcel: ({ code }) => (code === parcel ? `It reached the depot in ${town} this morning.` : "None."),
    stock: (args) => (args.article === article ? `There are ${count} in stock.` : "None."),
  });
  const run = simulate(machine, { input: { order }, models: { default: model }, tools: [handlers] });
  const { data, usage, blocked } = await run.settled();
  if (blocked) throw new Error(blocked.message);
  const right = Object.entries(wanted).filter(([field, value]) => data[field as keyof typeof wanted] === value).length;
  const sentBack = (await run.trace()).filter(({ type }) => type === "ignored").length;
  const { modelCalls, inputTokens, cachedInputTokens = 0 } = usage;
  return { solved: Number(right === 4), "fields right": right, sentBack, modelCalls, inputTokens, cachedInputTokens };
}

const [baseURL, folder, limit = CASES.length] = process.argv.slice(2);
if (!baseURL || !folder) throw new Error("Usage: npx tsx test/trained/stable-prefix.ts URL FOLDER [CASES]");
const totals: Record<string, Record<string, number>> = {};
// The arms take turns, so that the table is fair wherever the run is stopped.
for (const [index, it] of CASES.slice(0, Number(limit)).entries()) {
  for (const { name, stablePrefix, context } of ARMS) {
    const model = openai({ model: "trained", baseURL, stablePrefix, contextWindow: 8192, idleTimeoutMs: 300_000 });
    const sums = (totals[name] ??= {});
    for (const [key, value] of Object.entries(await play(cached(model, folder, baseURL), context, it)))
      sums[key] = (sums[key] ?? 0) + value;
  }
  console.log(`After ${index + 1} cases, of 4 fields each:`);
  console.table(totals);
}
