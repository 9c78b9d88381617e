// Everything in the worker that relies on what Temporal's SDK does not document. Each has a test in
// test/worker/sdk-internals.test.ts, which fails when a new SDK changes it.

/** How long workflow code may run without yielding. The SDK's 5 s are too few for a value of 50 MB on a busy machine. */
export const LONG_ACTIVATIONS = { isolateExecutionTimeout: "30s" };

/**
 * In the sandbox, reading a global is about 80 times slower than reading a constant, so the busiest ones are shadowed.
 * The SDK's annotation keeps the first line, and no line moves.
 */
export function withFastGlobals(code: string): string {
  return code.replace("\n", "\nconst { Array, Error, JSON, Map, Math, Number, Object, Set, String } = globalThis;");
}

/** Appends to a bundle's code. The SDK wants its source map last, so the line goes before that. */
export function withLastLine(code: string, line: string): string {
  const found = code.lastIndexOf("\n//# sourceMappingURL=");
  const at = found < 0 ? code.length : found;
  return code.slice(0, at) + line + code.slice(at);
}

/**
 * These modules are loaded once for all runs, which is most of what keeps a cached run small. The SDK freezes what
 * shared modules export, all the way down, and a zod schema cannot parse once it is frozen. It stops at whatever is
 * frozen already, so each module's record is frozen here first. `agent` has frozen the definitions themselves.
 */
export function preloadSource(modules: string[]): string {
  return [
    ...modules.map((path) => `require(${JSON.stringify(path)});`),
    "for (const id of Object.keys(__webpack_modules__)) {",
    '  if (id !== module.id && !id.includes("@temporalio")) Object.freeze(require.cache[id]);',
    "}",
  ].join("\n");
}

/** Whether this is the rule with which the SDK's webpack configuration compiles TypeScript. */
export function isTypeScriptRule({ test }: { test?: unknown }): boolean {
  return String(test) === String(/\.ts$/);
}

/** Evaluates the module of workflows, in a context that has run a bundle. */
export const LOAD_WORKFLOWS = "__TEMPORAL__.importWorkflows();";

/** What the SDK adds to a workflow's context, and what its bundles expect there. */
export function sandboxGlobals(): object {
  return {
    URL,
    URLSearchParams,
    TextEncoder,
    TextDecoder,
    AbortController,
    atob,
    btoa,
    console,
    __webpack_module_cache__: {},
  };
}

const NO_WORKFLOWS = "No workflows registered, not polling for workflow tasks";

/** The worker of the own queue has no workflows by design. The SDK's warning of that would read as a missing agent. */
export function withoutWorkflowsWarning<W extends object>(worker: W): W {
  const { logger } = worker as { logger: { warn(message: string, meta?: object): void } };
  const warn = logger.warn.bind(logger);
  logger.warn = (message, meta) => (message === NO_WORKFLOWS ? undefined : warn(message, meta));
  return worker;
}

/** A worker applies its connection's plugins. Options that are copied from another worker have had them already. */
export function withoutPlugins<C extends object>(connection: C): C {
  return Object.create(connection, { plugins: { value: [] } }) as C;
}
