// The fields of a form, made from a JSON Schema. What has no plain control is typed as JSON.
import type { ReactNode } from "react";
import { FILE } from "../../../interfaces/file.js";
import { isRecord, type Fields } from "../../../util/json.js";
import { readFile } from "./api.js";

export interface Schema {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  required?: string[];
  $comment?: string;
}

interface Props {
  schema: Schema;
  /** The control's name in the form. */
  name: string;
  label?: string;
  isRequired?: boolean;
}

function kindOf({ type, properties, $comment, enum: choices }: Schema): string {
  if ($comment === FILE) return "file";
  if (choices || type === "boolean") return "choice";
  if (type === "object" && properties) return "fields";
  return ["string", "number", "integer", "null"].includes(type ?? "") ? type! : "json";
}

export function SchemaFields({ schema, name, label, isRequired = true }: Props): ReactNode {
  const kind = kindOf(schema);
  if (kind === "null") return null;
  if (kind === "fields") {
    const fields = Object.entries(schema.properties!).map(([key, field]) => (
      <SchemaFields
        key={key}
        schema={field}
        name={`${name}.${key}`}
        label={key}
        isRequired={isRequired && Boolean(schema.required?.includes(key))}
      />
    ));
    return label && fields.length > 0 ? (
      <fieldset>
        <legend>{label}</legend>
        {fields}
      </fieldset>
    ) : (
      fields
    );
  }
  const common = { name, required: isRequired };
  const placeholder = schema.default === undefined ? undefined : JSON.stringify(schema.default);
  return (
    <label>
      <span>
        {label ?? name}{" "}
        <small>
          {[kind === "json" && "JSON", !isRequired && "optional", schema.description].filter(Boolean).join(" · ")}
        </small>
      </span>
      {kind === "choice" ? (
        <select {...common}>
          <option value="" />
          {(schema.enum ?? [true, false]).map((it) => (
            <option key={String(it)} value={JSON.stringify(it)}>
              {String(it)}
            </option>
          ))}
        </select>
      ) : kind === "json" ? (
        <textarea {...common} className="code" rows={3} placeholder={placeholder} />
      ) : (
        <input
          {...common}
          type={kind === "string" ? "text" : kind === "file" ? kind : "number"}
          step={kind === "number" ? "any" : undefined}
          placeholder={placeholder}
        />
      )}
    </label>
  );
}

/** What was typed into those fields. One that was left empty is left out. */
export async function valueOf(form: FormData, schema: Schema, name: string, isRequired = true): Promise<unknown> {
  const [kind, given] = [kindOf(schema), form.get(name)];
  if (kind === "null") return null;
  if (kind === "fields") {
    const entries = await Promise.all(
      Object.entries(schema.properties!).map(async ([key, field]) => [
        key,
        await valueOf(form, field, `${name}.${key}`, isRequired && Boolean(schema.required?.includes(key))),
      ]),
    );
    return isRequired || entries.some(([, value]) => value !== undefined) ? Object.fromEntries(entries) : undefined;
  }
  if (given instanceof File) return given.name ? readFile(given) : undefined;
  if (!given) return undefined;
  return kind === "string" ? given : kind === "number" || kind === "integer" ? Number(given) : jsonOf(form, name);
}

export function objectOf(form: FormData, name: string): Fields {
  const value = jsonOf(form, name);
  if (!isRecord(value)) throw new Error(`${name} must be a JSON object, in braces.`);
  return value;
}

export function jsonOf(form: FormData, name: string): unknown {
  try {
    return JSON.parse(String(form.get(name)));
  } catch (cause) {
    throw new Error(`${name} is not JSON: ${(cause as Error).message}`, { cause });
  }
}
