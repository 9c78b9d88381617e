// Writes a server's JSON Schema as zod source. The server's text enters it only as string literals.
import { fields, list, resolveRef, text } from "../util/foreign-json.js";
import { isRecord, type Fields } from "../util/json.js";

/** References that fan out could otherwise make a small schema into an enormous source. */
const MAX_NODES = 5_000;
const MAX_DEPTH = 100;

interface Context {
  root: Fields;
  /** An output schema drops limits such as `maximum`: a result that broke one would leave a finished write in doubt. */
  side: "input" | "output";
  nodes: number;
}

/**
 * The source accepts all that the schema does, and parses it unchanged. What has no counterpart, such as recursion,
 * becomes `z.unknown()`; the server still checks it.
 */
export function zodSource(schema: Fields, side: Context["side"]): string {
  const context = { root: schema, side, nodes: 0 };
  const root = flatten(schema, context, []).node;
  const properties = { ...propertiesOfAny(root, context), ...fields(root.properties) };
  return objectSource({ ...root, properties }, context, [schema], "    ");
}

/** A contract's input is one object, so a union at the root becomes its members' fields. */
function propertiesOfAny(root: Fields, context: Context): Fields {
  const members = list(root.anyOf ?? root.oneOf).map((member) => flatten(member, context, []).node);
  const names = new Set(members.flatMap((member) => Object.keys(fields(member.properties))));
  const schemasOf = (name: string): unknown[] =>
    members.flatMap((member) => {
      if (Object.hasOwn(fields(member.properties), name)) return [fields(member.properties)[name]];
      return isClosed(member) ? [] : [true];
    });
  return Object.fromEntries([...names].map((name) => [name, { anyOf: schemasOf(name) }]));
}

function isClosed(node: Fields): boolean {
  return node.additionalProperties === false && !("patternProperties" in node);
}

/** A string literal that holds no character that a terminal or an editor would act on. */
export function literal(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\p{Cc}\p{Cf}\u2028\u2029]/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );
}

export function propertyKey(name: string): string {
  // Written plainly or in quotes, this key would set the prototype.
  if (name === "__proto__") return `[${literal(name)}]`;
  return /^[A-Za-z_$][\w$]*$/.test(name) ? name : literal(name);
}

/** Follows `$ref` and merges `allOf`. `path` holds the schemas that are being written, to stop at a cycle. */
function flatten(schema: unknown, context: Context, path: unknown[]): { node: Fields; path: unknown[] } {
  const isTooMuch = path.length > MAX_DEPTH || ++context.nodes > MAX_NODES;
  if (!isRecord(schema) || path.includes(schema) || isTooMuch) return { node: {}, path };
  const { $ref, allOf, ...own } = schema;
  const inner = [...path, schema];
  const bases = [...(typeof $ref === "string" ? [resolveRef(context.root, $ref)] : []), ...list(allOf)];
  const flat = bases.map((base) => flatten(base, context, inner));
  const parts = [...flat.map(({ node }) => node), own];
  const node = Object.fromEntries(parts.flatMap((part) => Object.entries(part)));
  if (parts.some((part) => "properties" in part)) {
    node.properties = Object.fromEntries(parts.flatMap((part) => Object.entries(fields(part.properties))));
    node.required = parts.flatMap((part) => list(part.required));
  }
  return { node, path: [...new Set([...inner, ...flat.flatMap((base) => base.path)])] };
}

/** `type` is that of the union of which this is a member. */
function source(
  schema: unknown,
  context: Context,
  outer: unknown[],
  indent: string,
  { optional = false, type }: { optional?: boolean; type?: unknown } = {},
): string {
  const { node, path } = flatten(schema, context, outer);
  const notes = ["default", "format", "pattern"]
    .filter((key) => context.side === "input" && (node[key] ?? null) !== null)
    .map((key) => `${key}: ${key === "default" ? JSON.stringify(node[key]) : String(node[key])}`);
  const description = `${text(node.description)} ${notes.length > 0 ? `(${notes.join("; ")})` : ""}`.trim();
  const shape = union(members({ type, ...node }, context, path, indent));
  return `${shape}${optional ? ".optional()" : ""}${description ? `.describe(${literal(description)})` : ""}`;
}

function members(node: Fields, context: Context, path: unknown[], indent: string): string[] {
  const orNull = node.nullable === true ? ["z.null()"] : [];
  const values = "const" in node ? [node.const] : list(node.enum);
  if (values.length > 0 && values.every((value) => value === null || typeof value !== "object")) {
    const words = values.filter((value) => typeof value === "string");
    const others = values.filter((value) => typeof value !== "string");
    return [
      ...(words.length > 0 ? [`z.enum([${words.map(literal).join(", ")}])`] : []),
      ...others.map((value) => (value === null ? "z.null()" : `z.literal(${literal(value)})`)),
      ...orNull,
    ];
  }
  const options = list(node.anyOf ?? node.oneOf);
  if (options.length > 0 && !("properties" in node)) {
    return [...options.map((option) => source(option, context, path, indent, { type: node.type })), ...orNull];
  }
  // With no `type`, `properties` and `items` only say what an object or a list must be like.
  const likely = "properties" in node ? ["object"] : "items" in node ? ["array"] : [];
  const types = [node.type ?? [...likely, "unknown"]].flat();
  return [...types.map((type) => typeSource(type, node, context, path, indent)), ...orNull];
}

function union(options: string[]): string {
  const others = [...new Set(options)].filter((option) => option !== "z.null()");
  if (others.length === 0) return options.length > 0 ? "z.null()" : "z.unknown()";
  const type = others.length === 1 ? others.join("") : `z.union([${others.join(", ")}])`;
  return options.includes("z.null()") ? `${type}.nullable()` : type;
}

function typeSource(type: unknown, node: Fields, context: Context, path: unknown[], indent: string): string {
  const limits = (methods: Record<string, string>): string =>
    Object.entries(context.side === "input" ? methods : {})
      .filter(([, key]) => typeof node[key] === "number" && Math.abs(node[key]) < Number.MAX_SAFE_INTEGER)
      .map(([method, key]) => `.${method}(${literal(node[key])})`)
      .join("");
  switch (type) {
    case "string":
      return `z.string()${limits({ min: "minLength", max: "maxLength" })}`;
    case "integer":
    case "number": {
      const bounds = limits({ min: "minimum", max: "maximum", gt: "exclusiveMinimum", lt: "exclusiveMaximum" });
      return `${type === "integer" && context.side === "input" ? "z.int()" : "z.number()"}${bounds}`;
    }
    case "boolean":
    case "null":
      return `z.${type}()`;
    case "array": {
      const isTuple = "prefixItems" in node || Array.isArray(node.items);
      const item = isTuple ? "z.unknown()" : source(node.items, context, path, indent);
      return `z.array(${item})${limits({ min: "minItems", max: "maxItems" })}`;
    }
    case "object":
      return Object.keys(fields(node.properties)).length > 0 || isClosed(node) || "patternProperties" in node
        ? objectSource(node, context, path, indent)
        : `z.record(z.string(), ${source(node.additionalProperties, context, path, indent)})`;
    default:
      return "z.unknown()";
  }
}

function objectSource(node: Fields, context: Context, path: unknown[], indent: string): string {
  const lines = Object.entries(fields(node.properties)).map(([name, child]) => {
    const optional = !list(node.required).includes(name);
    return `${indent}  ${propertyKey(name)}: ${source(child, context, path, `${indent}  `, { optional })},\n`;
  });
  // Never `z.object`, which drops the keys that it does not know.
  const kind = context.side === "input" && isClosed(node) ? "strictObject" : "looseObject";
  return `z.${kind}({${lines.length > 0 ? `\n${lines.join("")}${indent}` : ""}})`;
}
