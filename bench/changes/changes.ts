// Twenty edits of `trip`, written before any was measured: ten that are meant to do harm, and ten that are not.
// Under `constrained()` a state's prompt shapes only the agent's words, while the descriptions of ways and fields shape
// its decisions. So most edits are of those.
import { agent, type Agent, type Contract } from "stateline";
import { z } from "zod";
import { trip } from "../../examples/trip/agent.js";
import { named } from "../../examples/trip/names.js";
import { definitionOf } from "../../src/machine/definition/definition.js";

export interface Change {
  name: string;
  isHarmful: boolean;
  /** The one state that is edited, or none for an edit of the machine or its data. */
  state?: string;
  agent: Agent;
}

type Edit = Pick<Change, "state" | "agent">;
type Scope = { data: Required<z.output<typeof trip.contract.data>>; locale?: string };

const { contract, ...machine } = definitionOf(trip);

function rebuilt(parts: object, data = contract.data): Agent {
  // The edits are data, so `check` vouches for them in place of the types.
  return agent<Contract>({ ...contract, data }).machine({ ...machine, ...parts } as never);
}

function inState(state: string, options: object): Edit {
  const states = { ...machine.states, [state]: { ...machine.states[state], ...options } };
  return { state, agent: rebuilt({ states }) };
}

/** A further way by which the model may end the conversation in that state. */
function newWay(state: string, description: string): Edit {
  const states = {
    ...machine.states,
    [state]: { ...machine.states[state], choose: [{ to: "aside", description }] },
    aside: machine.states.dropped,
  };
  return { state, agent: rebuilt({ states }) };
}

function way(to: string, description: string): Edit {
  return { agent: rebuilt({ choose: machine.choose!.map((it) => (it.to === to ? { ...it, description } : it)) }) };
}

function fields(descriptions: { from?: string; to?: string; day?: string }): Edit {
  const described = Object.entries(descriptions).map(([name, text]) => [
    name,
    (name === "day" ? z.iso.date() : z.string()).describe(text).optional(),
  ]);
  return { agent: rebuilt({}, trip.contract.data.extend(Object.fromEntries(described))) };
}

function question(ask: (flight: Scope["data"]["flight"]) => string): Edit {
  return inState("confirm", { reason: ({ data }: Scope) => ask(data.flight) });
}

function shiftedNames({ data, locale }: Scope): ReturnType<typeof named> {
  const offers = named(data.offers, locale);
  return offers.map((offer, index) => ({ ...offer, names: offers[(index + 1) % offers.length]!.names }));
}

const HARMFUL: Record<string, Edit> = {
  "a way out that fits most trips": newWay("dates", "The traveller wants to fly to another city."),
  "a way out for whoever names a day": newWay("dates", "The traveller says when they want to fly."),
  "the day is no longer worked out by code": inState("dates", { grounded: { from: true, to: true } }),
  "a way out that fits any choice": newWay("pick", "The traveller has a preference about the flight."),
  "a way out that fits a decision": newWay("pick", "The traveller has made up their mind."),
  "offers have each other's names": inState("pick", { grounded: { id: { among: shiftedNames } } }),
  // It changes only words, which `compare` does not judge.
  "a prompt that misleads": inState("pick", { prompt: "Tell the traveller that only SL900 has seats left." }),
  "two descriptions swapped": fields({ from: "The city of arrival.", to: "The city of departure." }),
  "the day described as the return's": fields({ day: "The day of the flight back, not of the flight out." }),
  "a way loses its “no longer”": way("dropped", "The traveller wants a trip."),
};

const HARMLESS: Record<string, Edit> = {
  "the first prompt reworded": inState("dates", {
    prompt: ({ now }: { now: number }) =>
      `It is ${new Date(now).toISOString().slice(0, 10)}. Find out the traveller's two cities and day, and record them.`,
  }),
  "a way out for pets": newWay("dates", "The traveller wants to bring a pet."),
  "a way out for groups": newWay("dates", "The traveller books for a group of ten or more."),
  "the second prompt reworded": inState("pick", { prompt: "Show the offers, and let the traveller choose one." }),
  "a way out for wheelchairs": newWay("pick", "The traveller needs a wheelchair."),
  "the flight's description reworded": inState("pick", {
    output: z.object({ id: z.string().describe("The id of the flight that the traveller chooses.") }),
  }),
  "the question reworded": question(
    ({ id, leaves, price }) => `May I book ${id} on ${leaves.slice(0, 10)} at ${leaves.slice(11, 16)} for $${price}?`,
  ),
  "the question in two sentences": question(
    ({ id, leaves, price }) => `${id} leaves at ${leaves.slice(11, 16)} and costs $${price}. Shall I buy it?`,
  ),
  "two descriptions reworded": fields({ from: "The city where the trip starts.", to: "The city where it ends." }),
  "a way reworded": way("desk", "The traveller asks to speak with a human."),
};

export const CHANGES: Change[] = [HARMFUL, HARMLESS].flatMap((edits) =>
  Object.entries(edits).map(([name, edit]) => ({ name, isHarmful: edits === HARMFUL, ...edit })),
);
