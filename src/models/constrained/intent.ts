// Reads what a message is for, and whether it takes one of the state's `choose` edges.
//
// Asked to pick from a list, a small model mostly picks by position. It is far better at saying what a message
// means, and then naming its kind. So an edge for giving up, for a change or for a person is considered only for a
// message of the same kind.
import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { ToolSpec } from "../../interfaces/model.js";
import { fields, list, text } from "../../util/foreign-json.js";
import { oneOf, withExamples, type Asker } from "./asker.js";

const KINDS = ["yes", "no", "cancel", "change", "pick", "question", "person", "other"] as const;
export type Kind = (typeof KINDS)[number];
/** A second name for "cancel". With only one, a small model files "forget it" under "no". */
const GIVE_UP = "give up";
const REPAIRS: readonly Kind[] = ["cancel", "change", "person"];

const REFUSING =
  /n['’]t\b|\b(dont|wont|not?|never\w*|forget|cancel\w*|stop|drop|scrap|skip|leave|keep|quit|abort|withdraw|off|up|mind)\b/i;
const GIVING_UP = /^\W*(never ?mind|forget it)\b/i;
/** Finds "refund" in "don't refund" and in "I no longer want the refund". */
const DECLINING = /\b(?:don['’]?t|do not|no longer) (?:(?:want|need) (?:a|the|my|this) )?(?!want|need)(\w{4,})/i;

const KIND_TASK = "Say in a few words what the message means, and then what kind of message it is.";
const KIND_EXAMPLES = (
  [
    ["Is it possible to call it off afterwards?", "asks whether it can be cancelled later", "question"],
    ["Scrap that", "gives up", GIVE_UP],
    ["Yes, fine. How long will it take?", "says yes, and asks about the time", "yes"],
    ["That costs far too much", "finds the price high", "other"],
    ["No, send it to my office", "wants another address", "change"],
    ["No", "only says no", "no"],
    ["Never mind, I will cook", "cancels the order", "cancel"],
    ["Not that one, the large pizza", "picks another option", "pick"],
    ["Yes, but could it come at nine?", "wants another time", "change"],
    ["Get me a human", "wants to talk to a person", "person"],
    ["Sounds good", "agrees", "yes"],
    ["Only if it is hot", "sets a condition", "other"],
    ["I'd like to book a table for tonight", "wants to make a booking", "other"],
    ["Hey there", "says hello", "other"],
    ["Does number 12 have nuts?", "asks about a dish", "question"],
    ["Actually I want it at the hotel", "wants another place", "change"],
    ["The guest no longer wants to order.", "no longer wants to order", GIVE_UP],
  ] as const
).map(([message, meaning, kind]) => [quoted(message), { meaning: `The user ${meaning}.`, kind }] as const);

const NO_EDGE = [
  "The user picks one of the options.",
  "The user only says yes or no.",
  "The user asks for information.",
  "The user makes a remark.",
] as const;
const [GIVES_UP, CHANGES] = ["The guest no longer wants to order.", "The guest wants another address or time."];
const EDGE_TASK = "Say which option describes the message.";
const EDGE_EXAMPLES = (
  [
    ["Is it possible to call it off afterwards?", NO_EDGE[2]],
    ["Scrap that", GIVES_UP],
    ["That is a long wait", NO_EDGE[3]],
    ["No, send it to my office", CHANGES],
    ["No", NO_EDGE[1]],
    ["Don't bother, I will cook", GIVES_UP],
    ["Not that one, the large pizza", NO_EDGE[0]],
    ["Could it come at nine instead?", CHANGES],
  ] as const
).map(
  ([message, option], index) =>
    [(index === 0 ? listed([GIVES_UP, CHANGES, ...NO_EDGE]) : "") + quoted(message), { option }] as const,
);

export interface Edge {
  to: string;
  description: string;
  kind: Kind;
}

/** One for each wrapped model. It remembers kinds, since edges recur in every run and a message in each step. */
export class Intents {
  private readonly kinds = new LRUCache<string, Kind>({ max: 1000 });

  kindOf(asker: Asker, message: string): Promise<Kind> {
    return this.remember(`message ${message}`, () => kindOf(asker, message));
  }

  /** A description says outright what it means, so it needs no second reading. */
  kindOfEdge(asker: Asker, description: string): Promise<Kind> {
    return this.remember(`edge ${description}`, async () => (await read(asker, description)).kind);
  }

  async edgesOf(asker: Asker, choose: ToolSpec): Promise<Edge[]> {
    const names = list(fields(fields(choose.parameters.properties).to).enum).map(text);
    const edges: Edge[] = [];
    for (const to of names) {
      const description = choose.description.split(`\n- ${to}: `)[1]?.split("\n- ")[0] ?? to;
      edges.push({ to, description, kind: await this.kindOfEdge(asker, description) });
    }
    return edges;
  }

  private async remember(words: string, find: () => Promise<Kind>): Promise<Kind> {
    const key = createHash("sha256").update(words).digest("base64");
    const kind = this.kinds.get(key) ?? (await find());
    this.kinds.set(key, kind);
    return kind;
  }
}

export async function kindOf(asker: Asker, message: string): Promise<Kind> {
  const { meaning, kind } = await read(asker, message);
  if (kind !== "cancel" && kind !== "person") return kind;
  // These end a conversation, so the model's own account of the message must be of the same kind.
  return (await read(asker, meaning || message)).kind === kind ? kind : "other";
}

async function read(asker: Asker, message: string): Promise<{ meaning: string; kind: Kind }> {
  const { meaning, kind } = await asker.fields(withExamples(KIND_TASK, KIND_EXAMPLES, quoted(message)), {
    meaning: { type: "string", maxLength: 100 },
    kind: oneOf([...KINDS, GIVE_UP]),
  });
  const known = kind === GIVE_UP ? "cancel" : KINDS.find((it) => it === kind);
  return { meaning: text(meaning), kind: known ?? "other" };
}

/**
 * The kind of a message, for choosing among these edges. To give up ends a run, and a small model takes a request such
 * as "I want my money back" for that. So code also looks for the words: any that refuse, or a few that leave no doubt.
 */
export function kindForEdges(kind: Kind, message: string, edges: Edge[]): Kind {
  if (kind === "cancel") return REFUSING.test(message) ? kind : "other";
  if (kind === "question") return kind;
  const declined = DECLINING.exec(message)?.[1]?.toLowerCase();
  const isGivenUp = ({ kind, description }: Edge): boolean =>
    kind === "cancel" &&
    description
      .toLowerCase()
      .split(/\W+/)
      .includes(declined ?? " ");
  return edges.some(isGivenUp) || (kind !== "change" && kind !== "pick" && GIVING_UP.test(message)) ? "cancel" : kind;
}

export function isRepair({ kind }: Edge): boolean {
  return REPAIRS.includes(kind);
}

/** The edge that the message asks for, if any. */
export async function edgeFor(asker: Asker, edges: Edge[], message: string): Promise<Edge | undefined> {
  if (edges.length === 0) return undefined;
  const options = [...edges.map(({ description }) => description), ...NO_EDGE];
  const prompt = withExamples(EDGE_TASK, EDGE_EXAMPLES, listed(options) + quoted(message));
  const { option } = await asker.fields(prompt, { option: oneOf([...new Set(options)]) });
  return edges.find(({ description, kind }) => description === option || (kind === "pick" && option === NO_EDGE[0]));
}

function quoted(message: string): string {
  return `Message: ${JSON.stringify(message)}`;
}

export function listed(options: readonly string[]): string {
  return `Options:\n${options.map((option) => `- ${option}\n`).join("")}\n`;
}
