// The kinds of state. C is the contract, N the names of the states, and X one state as the user wrote it. F names data
// fields that are known to be set, and A is the argument of a function.
import type { z } from "zod";
import type { FileRef } from "../../../interfaces/file.js";
import type {
  Agent,
  AgentInput,
  AgentOutput,
  Contract,
  Data,
  Duration,
  EventName,
  EventPayload,
  Group,
  Outcome,
  Schema,
  ToolInput,
  ToolName,
} from "./contract.js";
import type { Get, If, Item } from "./helpers.js";
import type {
  Call,
  Choice,
  Done,
  Edge,
  Failure,
  Guard,
  Handlers,
  Meanwhile,
  Names,
  Objection,
  On,
  OptionalText,
  Route,
  Scope,
  Text,
  Update,
  Vote,
} from "./scope.js";

/** The scope inside state X: its `requires` are set. */
type In<C extends Contract, N extends string, X, F = never> = Scope<C, N, Item<Get<X, "requires">> | F>;

interface Entry<C extends Contract, N extends string, X> {
  requires?: readonly (keyof Data<C>)[];
  /** Sent to the user on entry, with no model call. */
  reply?: Text<In<C, N, X>>;
}

interface NonFinal<C extends Contract, N extends string, X> extends Entry<C, N, X> {
  onError?: Route<C, N, In<C, N, X> & { error: Failure }>;
  /** Puts off the machine's and the groups' `on` and `choose` edges until this state has ended. */
  interruptible?: false;
  /** Replaces the machine's side chat here, or turns it off. */
  meanwhile?: Meanwhile<C, In<C, N, X>> | false;
}

interface Waiting<C extends Contract, N extends string, X> extends NonFinal<C, N, X> {
  /** Counts from entry. In a chat it counts each wait for the user, and nothing else. */
  timeout?: Edge<C, N, In<C, N, X>> & { after: Duration };
  /** Asked before the handlers of its groups and of the machine. */
  on?: On<C, N, In<C, N, X>>;
}

/** `update` runs first, so `when` sees the new data. */
interface Exit<C extends Contract, N, A> {
  update?: Update<C, A>;
  next: Route<C, N, A>;
}

type ModelTool<C extends Contract, X> = Item<Get<X, "tools">> & ToolName<C>;
/** The latest call to one of `tools` in this visit. */
type LastCall<C extends Contract, X> = { call: Call<C, ModelTool<C, X>> | undefined };
type Answer<X> = If<
  X,
  "output",
  { output: z.output<Get<X, "output">> },
  If<X, "collect" | "chat", {}, { text: string }>
>;
type Answered<C extends Contract, N extends string, X> = In<C, N, X, Item<Get<X, "collect">>> & Answer<X>;
/** `until` and `maxCalls` can end a state before it has its answer. */
type OnLeaving<C extends Contract, N extends string, X> = LastCall<C, X> &
  If<X, "until" | "maxCalls", In<C, N, X> & Partial<Answer<X>>, Answered<C, N, X>>;

interface Grounding<A> {
  /**
   * Makes the field a choice among these values. `names` are what else the user may call one, such as "cheapest". If they
   * use other words, they are asked whether they mean it, and are shown its `label` or else its value.
   */
  among?: (
    scope: A,
  ) => readonly (string | number | { value: string | number; names?: readonly string[]; label?: string })[];
  /** For a date: its zone, in place of the machine's or the user's. */
  timeZone?: OptionalText<A>;
  /** For a date: "Monday" means the last one, and not the next. */
  past?: boolean;
}

type AnswerField<X> = If<X, "output", keyof z.output<Get<X, "output">>, Item<Get<X, "collect">>> & string;

type GroundedFields<C extends Contract, N extends string, X> = {
  [F in AnswerField<X>]?: true | Grounding<In<C, N, X>>;
} & { [F in Exclude<keyof Get<X, "grounded", {}>, AnswerField<X>>]: "not a field of `output` or `collect`" };

interface ModelState<C extends Contract, N extends string, X> extends Waiting<C, N, X> {
  kind: "model";
  prompt: Text<In<C, N, X>>;
  /** A key of the worker's `models`; "default" if left out. */
  model?: Text<In<C, N, X>>;
  tools?: readonly ToolName<C>[];
  /** Picks which of `tools` the model gets. It is asked before each model call, and all are offered if it is left out. */
  offer?: (scope: In<C, N, X>) => readonly ModelTool<C, X>[];
  /**
   * The data fields that the model sees. If left out, a chat sees those that only `init` has set, that the user gave or that it
   * `requires`, and any other state sees all.
   */
  show?: readonly (keyof Data<C>)[];
  /**
   * A scratch visit shares the conversation, but its calls to `tools` and their results end with it. A fresh visit neither
   * sees the transcript of other visits nor is seen by them.
   */
  context?: "shared" | "scratch" | "fresh";
  /** Plain answers are replies. With "first" the model may speak before the user ever has. */
  chat?: true | "first";
  output?: Schema;
  collect?: If<X, "output", "use `output` or `collect`, not both", readonly (keyof Data<C>)[]>;
  /** Fields of `output` or `collect` that must come from the user's messages. Code drops a value that does not, and asks where it cannot tell. */
  grounded?: GroundedFields<C, N, X>;
  /** Judges `output`, the collected fields or the plain answer; an objection goes back to the model. */
  verify?: Objection<Answered<C, N, X>>;
  repairs?: number;
  /** Asked after each round of tool results. */
  until?: Guard<In<C, N, X> & LastCall<C, X>>;
  /** Leaves by `next` after this many well-formed calls to `tools`. Further calls are not run. */
  maxCalls?: number;
  /** Runs for each call that succeeds, in the order of the calls. */
  onTool?: { [T in ModelTool<C, X>]?: Update<C, In<C, N, X> & Done<C, T>> };
  /** Edges that the model may take at any time. They skip `verify`, `update` and `next`. */
  choose?: readonly Choice<C, N, In<C, N, X>>[];
  update?: Update<C, OnLeaving<C, N, X>>;
  /** May be left out where nothing finishes: a classifier, or an open chat. */
  next?: Route<C, N, OnLeaving<C, N, X>>;
}

interface ModelStateWithNext<C extends Contract, N extends string, X> extends ModelState<C, N, X> {
  next: Route<C, N, OnLeaving<C, N, X>>;
}

type NeedsNext<X> = If<X, "output" | "collect" | "until" | "maxCalls", true, If<X, "chat" | "choose", false, true>>;

interface ActionState<C extends Contract, N extends string, X>
  extends NonFinal<C, N, X>, Exit<C, N, In<C, N, X> & Done<C, Get<X, "tool">>> {
  kind: "action";
  tool: ToolName<C>;
  args: (scope: In<C, N, X>) => z.input<ToolInput<C, Get<X, "tool">>>;
  /** Taken when the call is denied, rejected or not approved in time; else `onError`. `vote` is the rejection, if there was one. */
  rejected?: Route<C, N, In<C, N, X> & { error: Failure; vote: Vote | undefined }>;
}

interface ToollessActionState<C extends Contract, N extends string, X>
  extends NonFinal<C, N, X>, Exit<C, N, In<C, N, X>> {
  kind: "action";
}

interface WaitState<C extends Contract, N extends string, X> extends Omit<Waiting<C, N, X>, "on"> {
  kind: "wait";
  on?: {
    [E in EventName<C> | "message"]?: Handlers<
      C,
      N,
      In<C, N, X> &
        (E extends "message" ? { text: string; attached: readonly FileRef[] } : { payload: EventPayload<C, E> })
    >;
  };
}

/** Staff speak to the user, and the model is silent. */
interface HumanState<C extends Contract, N extends string, X>
  extends Omit<Waiting<C, N, X>, "meanwhile">, Exit<C, N, In<C, N, X> & { by: Vote["by"] }> {
  kind: "human";
  /** Shown to staff. */
  reason: Text<In<C, N, X>>;
  /** Any one of these roles may reply and release; anyone if left out. */
  roles?: Names<In<C, N, X>>;
  /** The user's messages also go to the states that follow, even those that staff have answered. */
  passOn?: boolean;
}

type GroupOf<X> = Get<Get<X, "group">, "contract">;
type Lacking<Needed, Given> = {
  [K in keyof Needed]-?: K extends keyof Given ? Misfit<K, Needed[K], Given[K]> : K;
}[keyof Needed];
type Misfit<K, Needed, Given> = [Given] extends [Needed] ? never : K;

/** The names of the fields, tools and events that a group needs and the agent lacks, or has with another type. */
type Unmet<C extends Contract, G> =
  | Lacking<z.output<Get<G, "data">>, Data<C>>
  | Lacking<Get<G, "tools", {}>, Get<C, "tools", {}>>
  | Lacking<Get<G, "events", {}>, Get<C, "events", {}>>;

interface GroupState<C extends Contract, N extends string, X> {
  kind: "group";
  group: [Unmet<C, GroupOf<X>>] extends [never] ? Group : { theAgentLacks: Unmet<C, GroupOf<X>> };
  /** Where each of the group's exits leads. */
  exits: Record<Item<Get<GroupOf<X>, "exits">> & string, N | "$back">;
}

export interface AskPeople<A> {
  /** Any one of these roles may decide; anyone if left out. */
  roles?: Names<A>;
  /** The ids of people who may not decide, whatever their roles, such as the one who asked. */
  exclude?: Names<A>;
  /** Excludes everyone who has given another of the run's approval states, so that one person cannot sign twice. */
  distinct?: boolean;
  /** Different people who must approve (default 1). One rejection rejects. */
  quorum?: number;
  /** Adds roles that may decide. */
  escalate?: { after: Duration; roles: Names<A> };
  askUser?: never;
}

export interface AskUser {
  /** Sends `reason` as a reply. A model reads the next message; all but a clear yes rejects. */
  askUser: true | { model: string };
  roles?: never;
  exclude?: never;
  distinct?: never;
  quorum?: never;
  escalate?: never;
}

interface ApprovalState<C extends Contract, N extends string, X> extends Waiting<C, N, X> {
  kind: "approval";
  reason: Text<In<C, N, X>>;
  /** Plain JSON, fixed on entry. */
  subject: (scope: In<C, N, X>) => unknown;
  approved: Route<C, N, In<C, N, X> & { votes: Vote[] }>;
  rejected: Route<C, N, In<C, N, X> & { vote: Vote }>;
}

interface ChildState<C extends Contract, N extends string, X>
  extends Waiting<C, N, X>, Exit<C, N, In<C, N, X> & { result: AgentOutput<Get<X, "agent">> }> {
  kind: "child";
  agent: Agent;
  input: (scope: In<C, N, X>) => AgentInput<Get<X, "agent">>;
}

type MaybeOutput<X> = AgentOutput<Get<X, "agent">> | If<X, "allowFailures", undefined, never>;

/** One child for each input. Results keep the order of the inputs. */
interface FanOutState<C extends Contract, N extends string, X>
  extends Waiting<C, N, X>, Exit<C, N, In<C, N, X> & { results: MaybeOutput<X>[] }> {
  kind: "parallel";
  agent: Agent;
  inputs: (scope: In<C, N, X>) => readonly AgentInput<Get<X, "agent">>[];
  /** 10 if left out. */
  concurrency?: number;
  /** A failed child gives `undefined`, instead of cancelling the others and failing the state. */
  allowFailures?: true;
}

type Inputs<G> = { [B in keyof G]: AgentInput<G[B]> };
type Outputs<G> = { [B in keyof G]: AgentOutput<G[B]> };

interface NamedBranchesState<C extends Contract, N extends string, X>
  extends Waiting<C, N, X>, Exit<C, N, In<C, N, X> & { results: Outputs<Get<X, "agents">> }> {
  kind: "parallel";
  agents: Record<string, Agent>;
  inputs: (scope: In<C, N, X>) => Inputs<Get<X, "agents">>;
}

interface CompletedState<C extends Contract, N extends string, X> extends Entry<C, N, X> {
  kind: "final";
  outcome?: "completed";
  output: (scope: In<C, N, X>) => z.input<C["output"]>;
}

interface StoppedState<C extends Contract, N extends string, X> extends Entry<C, N, X> {
  kind: "final";
  outcome: Outcome;
  /** The message of the workflow's failure; if left out, that of the error which led here. */
  reason?: Text<In<C, N, X>>;
}

interface Kinds<C extends Contract, N extends string, X> {
  model: NeedsNext<X> extends true ? ModelStateWithNext<C, N, X> : ModelState<C, N, X>;
  action: If<X, "tool" | "args", ActionState<C, N, X>, ToollessActionState<C, N, X>>;
  wait: WaitState<C, N, X>;
  human: HumanState<C, N, X>;
  group: GroupState<C, N, X>;
  approval: ApprovalState<C, N, X> & If<X, "askUser", AskUser, AskPeople<In<C, N, X>>>;
  child: ChildState<C, N, X>;
  parallel: If<X, "agents", NamedBranchesState<C, N, X>, FanOutState<C, N, X>>;
  final: Get<X, "outcome", "completed"> extends "completed" ? CompletedState<C, N, X> : StoppedState<C, N, X>;
}

/** What a state of no known kind is held against, so that the error lists the kinds. */
export interface UnknownState {
  kind: "model" | "action" | "wait" | "approval" | "human" | "child" | "parallel" | "final";
  [key: string]: unknown;
}

/** The `Pick` makes the compiler report a kind that `Kinds` lacks. */
export type State<C extends Contract, N extends string, X> = Get<
  Pick<Kinds<C, N, X>, UnknownState["kind"] | "group">,
  Get<X, "kind", "">,
  UnknownState
>;
