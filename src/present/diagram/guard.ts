// A guard in words: its name if it has one of its own, else its source.
import type { Fn } from "../../machine/definition/definition.js";
import { clip } from "../../util/text.js";

const MAX_LABEL = 72;
const TOKEN =
  /\/\/.*|\/\*[^]*?\*\/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`|(?<=[(,=>!&|?:]\s*)\/(?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\\n])+\/[a-z]*|\d[\d_]*(?:\.\d+)?(?:e[+-]?\d+)?|\.\d+|[\p{ID_Continue}$]+|\.\.\.|=>|[=!]==?|[<>]=|&&|\|\||\?\?|\?\.(?!\d)|\S/gu;
const BINARY = /^(?:=>|[=!]==?|[<>]=?|&&|\|\||\?\??|[-+*/%=]|in|instanceof)$/;
const WORD = /^[\p{ID_Continue}$"'`]/u;
/** How bundlers and test runners name an imported module. */
const IMPORTED = /[\w$]*(?:__WEBPACK_IMPORTED_MODULE_\d+__|__vi(?:te_ssr)?_import_\d+__|\bimport_\w+)\./g;

/** Compilers differ in spaces, quotes and numbers, so the source is set anew, and reads the same under each. */
export function guardLabel(guard: Fn & { original?: Fn }): string {
  // A group's functions are wrapped, once for each group around them: see flatten.ts.
  if (guard.original) return guardLabel(guard.original);
  if (guard.name !== "" && guard.name !== "when") return clip(guard.name, MAX_LABEL);
  const source = Function.prototype.toString
    .call(guard)
    .replace(IMPORTED, "")
    .replace(/\(0,\s*([\w$]+)\)\(/g, "$1(")
    // The same mark on an imported function that is passed as an argument.
    .replace(/(?<=[(,]\s*)\(0,\s*([\w$]+)\)/g, "$1")
    .replace(/\(void 0\)|\bvoid 0\b/g, "undefined");
  const tokens = (source.match(TOKEN) ?? []).filter((token) => !/^\/[/*]/.test(token)).map(canonical);
  const body = expressionOf(tokens);
  return body ? clip(spaced(body).replace(/(?<![\w$.])data\./g, ""), MAX_LABEL) : "its guard holds";
}

function canonical(token: string): string {
  if (/^\.?\d/.test(token)) return String(Number(token.replaceAll("_", "")));
  return /^'[^"\\]*'$/.test(token) ? `"${token.slice(1, -1)}"` : token;
}

/** Undefined for a function of several statements. */
function expressionOf(tokens: string[]): string[] | undefined {
  let depth = 0;
  const start = tokens.findIndex((token) => {
    depth += token === "(" ? 1 : token === ")" ? -1 : 0;
    return depth === 0 && (token === "=>" || token === "{");
  });
  const body = tokens.slice(tokens[start] === "=>" ? start + 1 : start);
  if (body[0] !== "{") return body;
  return body[1] === "return" ? body.slice(2, body.at(-2) === ";" ? -2 : -1) : undefined;
}

function spaced(tokens: string[]): string {
  // Some compilers drop the brackets round an arrow function's one parameter.
  const text = tokens.map((token, index) => {
    const before = tokens[index - 1] ?? "(";
    const isSign = token === "-" && (BINARY.test(before) || /^[(,[]$/.test(before));
    if (BINARY.test(token) && !isSign) return ` ${token} `;
    if (token === "," || token === ":" || token === ";") return `${token} `;
    return WORD.test(token) && WORD.test(before) && !BINARY.test(before) ? ` ${token}` : token;
  });
  return text.join("").replace(/\(([\w$]+)\) =>/g, "$1 =>");
}
