import type { z } from "zod";
import type { Client, Person } from "../client/types.js";
import type { FileRef } from "../interfaces/file.js";
import { fieldsOf } from "../machine/definition/schema.js";
import type { Agent, Contract, Schema, Tool } from "../machine/definition/types/contract.js";
import type { Phase } from "../machine/definition/types/status.js";
import { withDescendants } from "../machine/definition/uses.js";
import { argumentError } from "../util/errors.js";
import { own } from "../util/json.js";
import { listOf, quote } from "../util/text.js";

export type Handler = (request: Request) => Promise<Response>;

/** What a request may reach. */
export interface ChatAccess<C extends Contract = Contract> {
  /** The id of the run. Whoever gets it speaks as that run's user. */
  run: string;
  /** Names the sender in the trace. */
  by: Person;
  /** Starts the run with its first message, if there is none yet. */
  start?: { input: z.input<C["input"]>; memo?: Record<string, string> };
}

type FieldOf<S> = keyof z.output<S> & string;
type ShownTools<T> = {
  [K in keyof T]?: T[K] extends Tool
    ? { args?: readonly FieldOf<T[K]["input"]>[]; result?: readonly FieldOf<T[K]["output"]>[]; progress?: boolean }
    : never;
};

export interface ChatOptions<C extends Contract = Contract> {
  client: Client;
  agent: Agent<C>;
  /**
   * Runs before every request, and again whenever one that has waited has something to tell. `chat` is whatever id the
   * browser sent, so look it up under the person who is signed in.
   * Return `undefined` to refuse, or a `Response` to answer in your own way.
   */
  authorize(
    request: Request,
    chat: string,
  ): ChatAccess<C> | Response | undefined | Promise<ChatAccess<C> | Response | undefined>;
  /** What the user may see, beside the conversation and the name of the state. */
  show?: { data?: readonly FieldOf<C["data"]>[]; tools?: ShownTools<NonNullable<C["tools"]>> };
  /** The caller's tools, of the agent or a descendant, that the page carries out. It gets their arguments in full. */
  clientTools?: readonly string[];
  /** The path at which the handler is mounted; "/api/chat" if left out. */
  basePath?: string;
  /**
   * How much of a request is kept, and so the most that its new messages may have; 10,000,000 if left out. With the files of
   * earlier messages, which are read and dropped, a request may be 20 times as large.
   */
  maxBodyBytes?: number;
  /** How many messages one chat takes in a minute, and as many stops, confirmations and results; 60 if left out. `Infinity` is no limit. */
  maxPerMinute?: number;
  /** Hears of failures whose cause the user is not told; `console.error` if left out. */
  onError?(error: unknown): void;
}

/** A file as the browser gets it. */
export interface ShownFile {
  url: string;
  mediaType: string;
  name?: string;
}

type WithUrls<T> = T extends FileRef ? ShownFile : T extends object ? { [K in keyof T]: WithUrls<T[K]> } : T;

/** Some fields of a schema's value, as the browser gets them. */
export type Shown<S> = Partial<WithUrls<z.output<S>>>;

/** Where a run stands, as its user may see it. */
export interface ChatState<C extends Contract = Contract> {
  state: string;
  phase: Phase;
  /** False while an answer is under way. */
  settled: boolean;
  /** The fields of `show.data`. */
  data: Shown<C["data"]>;
  /** The confirmations that the user may answer now. */
  questions: { id: string; text: string }[];
  /** Grows whenever the run does anything. */
  version: number;
}

export interface Show {
  data?: readonly string[];
  tools?: Record<string, { args?: readonly string[]; result?: readonly string[]; progress?: boolean } | undefined>;
}

export type Settings = Required<Omit<ChatOptions, "show" | "clientTools">> & {
  show: Show;
  /** The schemas of their results, by name. */
  clientTools: Record<string, Schema>;
};

export function settingsOf<C extends Contract>(options: ChatOptions<C>): Settings {
  const { client, agent, authorize, show = {} as Show, basePath = "/api/chat" } = options;
  const { maxBodyBytes = 10_000_000, maxPerMinute = 60 } = options;
  if (typeof authorize !== "function")
    throw argumentError("`authorize` is required. It says which run a request may reach, and who sends it.");
  if (typeof client?.get !== "function") throw argumentError("`client` must be what `await connect()` gives.");
  if (!agent?.contract) throw argumentError("`agent` must be the agent itself, not its name.");
  if (!basePath.startsWith("/")) throw argumentError('`basePath` must begin with "/".');
  if (!(maxBodyBytes > 0)) throw argumentError("`maxBodyBytes` must be a number above 0.");
  if (!(maxPerMinute > 0)) throw argumentError("`maxPerMinute` must be a number above 0, or Infinity.");
  const shown = show as Show;
  assertKnown("show.data", shown.data ?? [], fieldsOf(agent.contract.data));
  assertKnown("show.tools", Object.keys(shown.tools ?? {}), agent.contract.tools ?? {});
  const onError = options.onError ?? console.error;
  return {
    client,
    agent,
    authorize,
    show: shown,
    clientTools: clientToolsOf(agent, options.clientTools ?? []),
    basePath: basePath.replace(/\/$/, ""),
    maxBodyBytes,
    maxPerMinute,
    onError,
  };
}

function clientToolsOf(agent: Agent, names: readonly string[]): Settings["clientTools"] {
  const tools = withDescendants([agent]).flatMap(({ contract }) => Object.entries(contract.tools ?? {}));
  const results = Object.fromEntries(tools.flatMap(([name, { caller, output }]) => (caller ? [[name, output]] : [])));
  assertKnown("clientTools", names, results);
  return Object.fromEntries(names.map((name) => [name, results[name]!]));
}

function assertKnown(option: string, names: readonly string[], known: Record<string, unknown>): void {
  const unknown = names.find((name) => own(known, name) === undefined);
  if (unknown !== undefined)
    throw argumentError(`\`${option}\` has ${quote(unknown)}, and the agent has only: ${listOf(Object.keys(known))}.`);
}

/** The run's user, as one who votes or stops: the role by which the run knows them, and the application's id of them. */
export const userOf = ({ by }: ChatAccess): { id: "user"; userId: string } => ({ id: "user", userId: by.id });
