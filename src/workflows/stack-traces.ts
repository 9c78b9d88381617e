// Spares an agent's run the stack trace that Temporal's SDK takes for every promise, which is a quarter of a
// replay. Those serve only the query `__stack_trace`, where they would show this shell and nothing of the machine.
//
// The SDK makes each with `new globalThis.Error()`. A bundle's own code reads `Error` from a constant, so its errors keep
// their traces (see `withFastGlobals`).
const Untraced = new Proxy(Error, {
  construct: (target, args, subclass): object =>
    args.length > 0
      ? (Reflect.construct(target, args, subclass) as Error)
      : (Object.create(subclass.prototype as object) as Error),
});

/** Each workflow has its own globals, so a team's workflows are left alone. */
export function skipStackTraces(): void {
  globalThis.Error = Untraced;
}
