// What a run and `constrained` both know of the built-in tools.

export const BUILT_INS = ["finish", "record", "choose"];

/** The names that every provider takes for a tool. */
export const TOOL_NAME = /^[A-Za-z_][A-Za-z0-9_-]{0,63}$/;

/** The argument of `record` and `finish` in which a model cites the user. */
export const CITATIONS = "userWords";

/** One list of tools may need several forms of a built-in: `finish`, `finish_2` and so on. This gives the plain name. */
export function builtInOf(form: string): string {
  return form.replace(/_\d+$/, "");
}
