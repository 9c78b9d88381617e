// The machine. Each intent has its own states: take an offer, collect the values, confirm if it writes, and call.
import { agent } from "stateline";
import { z } from "zod";
import { isSame, slotsOf, type Intent, type Service, type Slot, type Values } from "./corpus.js";
import { instructionsOf, Row, schemaOf, toolsOf, type Result } from "./tools.js";

/** The slots, whose names have no capitals, and beside them what the machine keeps. */
type Data = Record<string, unknown> & { lastSearch?: string; lastRows?: Values[] };
type Scope = { data: Data };

/** `question` gives the words that code would write: a confirmation, or the report of a call. */
export function machineAgent(service: Service, question: () => string) {
  const slots = [...new Set(service.intents.flatMap(slotsOf))];
  const fields = service.slots.filter(({ name }) => slots.includes(name)).map((slot) => [slot.name, fieldOf(slot)]);
  const data = z.object({ ...Object.fromEntries(fields), lastSearch: z.string(), lastRows: z.array(Row) }).partial();
  const show = Object.keys(data.shape);
  const writes = service.intents.filter((intent) => intent.is_transactional);
  // The names and the fields come from a file, so `check` judges these states, and the compiler cannot.
  const states: Record<string, never> = Object.assign(
    { talk: { ...talkState(service, question), show }, over: { kind: "final", output: () => null } },
    ...service.intents.map((intent) => statesOf(service, intent, question)),
  );
  return agent({ name: "machine", input: z.null(), data, output: z.null(), tools: toolsOf(service) }).machine({
    instructions: instructionsOf(service),
    init: () => ({}),
    initial: service.intents.length === 1 ? service.intents[0]!.name : "talk",
    policies: Object.fromEntries(writes.map(({ name }) => [name, { after: [`${name}_confirm`] }])),
    meanwhile: { prompt: "Answer the user's questions.", show },
    correctable: [...new Set(writes.flatMap(slotsOf))],
    states,
  });
}

function talkState({ intents }: Service, report: () => string) {
  return {
    kind: "model",
    chat: true,
    reply: ({ data }: Scope) => (data.lastRows ? report() : ""),
    prompt: "Learn what the user wants. If there are results, offer one at a time, and answer questions about it.",
    choose: intents.map(edgeTo),
    timeout: { after: "1d", to: "over" },
  };
}

function edgeTo({ name, description }: Intent) {
  return { to: name, description: wishOf(description) };
}

function wishOf(description: string): string {
  return `The user wants to: ${description}.`;
}

/** Null stands for an optional slot that the user has left open. */
function fieldOf(slot: Slot): z.ZodType {
  const isDate = !slot.is_categorical && slot.name.split("_").includes("date");
  return (isDate ? z.iso.date() : schemaOf(slot)).nullable().describe(slot.description);
}

function statesOf(service: Service, intent: Intent, question: () => string) {
  const { name, description, is_transactional: isWrite } = intent;
  const slots = slotsOf(intent);
  const [ask, confirm, call] = [`${name}_ask`, `${name}_confirm`, `${name}_call`];
  const afterAsking = isWrite ? confirm : call;
  const first = slots.length > 0 ? ask : afterAsking;
  const searches = service.intents.filter((search) => offeredSlots(search, intent).length > 0);
  const args = ({ data }: Scope) =>
    Object.fromEntries(slots.flatMap((slot) => (data[slot] ? [[slot, data[slot]]] : [])));

  return {
    [name]: {
      kind: "action",
      update: ({ data }: Scope) => openSlots(intent, data),
      next: [
        ...searches.flatMap((search) => {
          const found = ({ data }: Scope): number => (data.lastSearch === search.name && data.lastRows?.length) || 0;
          const update = ({ data }: Scope) => taken(intent, data.lastRows?.[0]);
          return [
            { to: `${name}_from_${search.name}`, when: (scope: Scope) => found(scope) > 1 },
            { to: first, when: (scope: Scope) => found(scope) === 1, update },
          ];
        }),
        { to: first },
      ],
    },
    ...Object.fromEntries(searches.map((search) => [`${name}_from_${search.name}`, pickState(search, intent, first)])),
    ...(slots.length > 0 && {
      [ask]: {
        kind: "model",
        chat: true,
        prompt: `${wishOf(description)} Record the values that they give, and ask for those that are missing.`,
        show: slots,
        collect: slots,
        grounded: Object.fromEntries(slots.map((slot) => [slot, true])),
        // A user who wants to book may have yet to find what.
        ...(searches.length > 0 && {
          choose: searches.map((search) => ({ ...edgeTo(search), when: ({ data }: Scope) => !data.lastRows })),
        }),
        next: afterAsking,
      },
    }),
    ...(isWrite && {
      [confirm]: { kind: "approval", askUser: true, reason: question, subject: args, approved: call, rejected: first },
    }),
    [call]: {
      kind: "action",
      tool: name,
      args,
      next: [
        ...(isWrite
          ? [
              {
                to: confirm,
                when: ({ result }: { result: Result }) => result.offer !== undefined,
                update: ({ result }: { result: Result }) => only(slots, result.offer),
              },
            ]
          : []),
        {
          to: "talk",
          update: ({ result }: { result: Result }) => ({
            lastSearch: name,
            lastRows: result.rows,
            ...(isWrite && result.ok && spentSlots(service, intent)),
          }),
        },
      ],
    },
  };
}

/** Which of a search's results the conversation has settled on. */
function pickState(search: Intent, intent: Intent, next: string) {
  const slots = offeredSlots(search, intent);
  const rowOf = ({ data, output }: Scope & { output: { offer: Values } }): Values | undefined =>
    data.lastRows?.find((row) => slots.every((slot) => isSame(row[slot] ?? "", output.offer[slot] ?? "")));
  return {
    kind: "model",
    prompt: ({ data }: Scope) =>
      `These are on offer:\n${JSON.stringify(data.lastRows?.map((row) => only(slots, row)))}`,
    show: [],
    output: z.object({
      offer: z
        .object(Object.fromEntries(slots.map((slot) => [slot, z.string()])))
        .describe("The most recent offer that you have made, unless the user has gone back to an earlier one."),
    }),
    verify: (scope: Parameters<typeof rowOf>[0]) => (rowOf(scope) ? undefined : "That is none of the offers."),
    update: (scope: Parameters<typeof rowOf>[0]) => taken(intent, rowOf(scope)),
    onError: next,
    next,
  };
}

/** The slots that an intent needs, and that a search finds rather than asks for. */
function offeredSlots(search: Intent, { name, required_slots }: Intent): string[] {
  if (search.is_transactional || search.name === name) return [];
  return required_slots.filter((slot) => search.result_slots.includes(slot) && !search.required_slots.includes(slot));
}

function taken(intent: Intent, row: Values | undefined): Data {
  return { ...only(intent.required_slots, row), lastSearch: undefined };
}

/** A slot can be optional for one intent and required for the next. Only a missing field keeps a state open. */
function openSlots({ required_slots, optional_slots }: Intent, data: Data): Data {
  return Object.fromEntries([
    ...required_slots.map((slot) => [slot, data[slot] ?? undefined]),
    ...Object.keys(optional_slots).map((slot) => [slot, data[slot] ?? null]),
  ]);
}

/** Clears what only this write requires, so that a misread remark cannot bring the same booking up again. */
function spentSlots({ intents }: Service, write: Intent): Data {
  const isShared = (slot: string): boolean => intents.some((other) => other !== write && slotsOf(other).includes(slot));
  return Object.fromEntries(write.required_slots.flatMap((slot) => (isShared(slot) ? [] : [[slot, undefined]])));
}

function only(slots: string[], row: Values = {}): Values {
  return Object.fromEntries(Object.entries(row).filter(([slot]) => slots.includes(slot)));
}
