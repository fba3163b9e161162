import { cellOf, type ItemColumn, type Row } from "./project";

/** A cell while it is edited. Its kind is explicit, so typing never turns `007` into 7, or 7 into "7". */
export type Kind = "text" | "number" | "json" | "absent";
export type Field = { name: string; kind: Kind; text: string };

const raw = JSON as JSON & { rawJSON(text: string): unknown; isRawJSON(value: unknown): boolean };
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

function fieldOf({ name, kind }: ItemColumn, value: unknown): Field {
  if (value === undefined) return { name, kind: "absent", text: "" };
  if (typeof value === "string") return { name, kind: "text", text: value };
  if (value === null && kind === "number") return { name, kind, text: "" };
  const isNumber = typeof value === "number" || raw.isRawJSON(value);
  return { name, kind: isNumber ? "number" : "json", text: JSON.stringify(value, null, 2) };
}

export function fieldsOf(columns: ItemColumn[], row: Row): Field[] {
  const known = new Set(columns.map((column) => column.name));
  const others = Object.keys(row).flatMap((name): ItemColumn[] => (known.has(name) ? [] : [{ name, kind: "mixed" }]));
  return [...columns, ...others].map((column) => fieldOf(column, cellOf(row, column.name)));
}

export function blankField({ name, kind }: ItemColumn): Field {
  return { name, kind: kind === "number" ? kind : kind === "json" || kind === "boolean" ? "json" : "text", text: "" };
}

export const isSame = (one: Field, other?: Field) => one.kind === (other?.kind ?? "absent") && (one.kind === "absent" || one.text === other?.text);

function valueOf({ name, kind, text }: Field): unknown {
  if (kind === "text") return text;
  if (!text.trim()) return null;
  if (kind === "number" && !NUMBER.test(text.trim())) {
    throw new Error(`“${text}” in “${name}” is not a plain number. Correct it, or set its type to Text.`);
  }
  try {
    // Numbers go as they were typed, so that a long one is not rounded on the way.
    return JSON.parse(text, (_key, value, context?: { source: string }) => (typeof value === "number" ? raw.rawJSON(context!.source) : value));
  } catch {
    throw new Error(`“${name}” does not hold valid JSON. Correct it, or set its type to Text.`);
  }
}

export const cellsOf = (fields: Field[]): Row => Object.fromEntries(fields.filter((field) => field.kind !== "absent").map((field) => [field.name, valueOf(field)]));
