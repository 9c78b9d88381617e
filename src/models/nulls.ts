// In strict mode a model writes null for a field that it means to leave out. This removes those nulls.
import { fields, list, resolveRef } from "../util/foreign-json.js";
import { isRecord, type Fields } from "../util/json.js";

/** Removes each null that stands for an absent field of `schema`. */
export function dropNulls(value: unknown, schema: unknown, root: unknown = schema): unknown {
  const options = alternatives(schema, root);
  if (Array.isArray(value)) {
    const node = options.find((option) => "items" in option || "prefixItems" in option);
    return node
      ? value.map((item, index) => dropNulls(item, list(node.prefixItems)[index] ?? node.items, root))
      : value;
  }
  if (!isRecord(value)) return value;
  const objects = options.filter((option) => "properties" in option || isRecord(option.additionalProperties));
  const node = objects.toSorted((a, b) => misfit(value, a) - misfit(value, b))[0];
  if (!node) return value;
  const entries = Object.entries(value).flatMap(([name, item]) => {
    const child = own(node.properties, name) ?? node.additionalProperties;
    const optional = own(node.properties, name) !== undefined && !list(node.required).includes(name);
    return item === null && optional && !allowsNull(child, root) ? [] : [[name, dropNulls(item, child, root)]];
  });
  return Object.fromEntries(entries);
}

export function allowsNull(schema: unknown, root: unknown): boolean {
  return alternatives(schema, root).some((node) => {
    if ("const" in node) return node.const === null;
    if ("enum" in node) return list(node.enum).includes(null);
    if ("type" in node) return [node.type].flat().includes("null");
    return list(node.allOf).every((part) => allowsNull(part, root));
  });
}

/** The schemas that a value may have, with references followed and unions opened. */
function alternatives(schema: unknown, root: unknown, seen: unknown[] = []): Fields[] {
  if (seen.includes(schema)) return [];
  const node = fields(schema);
  const options = typeof node.$ref === "string" ? [resolveRef(root, node.$ref)] : list(node.anyOf ?? node.oneOf);
  return options.length > 0 ? options.flatMap((option) => alternatives(option, root, [...seen, schema])) : [node];
}

/** How badly a value fits one member of a union. A wrong tag outweighs any number of stray fields. */
function misfit(value: Fields, node: Fields): number {
  let score = list(node.required).filter((name) => !Object.hasOwn(value, String(name))).length;
  for (const [name, item] of Object.entries(value)) {
    const child = own(node.properties, name);
    const tags = isRecord(child) && "const" in child ? [child.const] : list(fields(child).enum);
    if (child === undefined) score += 1;
    else if (item !== null && tags.length > 0 && !tags.includes(item)) score += 1_000;
  }
  return score;
}

function own(object: unknown, name: string): unknown {
  return isRecord(object) && Object.hasOwn(object, name) ? object[name] : undefined;
}
