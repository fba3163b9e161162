/** Reading pydantic's JSON Schemas, and the shorthand that files may use for their values. */

export type Schema = {
  /** The names that a map may have, each with its usual value. */
  names?: Record<string, string>;
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  /** What to call each of `enum`. */
  titles?: Record<string, string>;
  /** The names of the project's connections that fit. */
  connections?: string[];
  widget?: string;
  format?: string;
  /** The task designer folds it away. */
  advanced?: boolean;
  /** What a new object holds here, though it is not required. */
  starts?: unknown;
  /** Its name among the members of a union. */
  choice?: string;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  items?: Schema;
  minItems?: number;
  maxLength?: number;
  anyOf?: Schema[];
  oneOf?: Schema[];
  $ref?: string;
  $defs?: Record<string, Schema>;
};
export type Mapping = Record<string, unknown>;

export const isMapping = (value: unknown): value is Mapping => typeof value === "object" && value !== null && !Array.isArray(value) && !("$number" in value);
export const words = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** Follows a reference, and drops `null` from a union, since an empty field stands for it. */
export function resolve(schema: Schema, root: Schema): Schema {
  const { $ref, anyOf, oneOf, ...own } = schema;
  if ($ref) {
    const { title: _, ...target } = resolve(root.$defs?.[$ref.split("/").at(-1)!] ?? {}, root);
    return { ...target, ...own };
  }
  const members = (anyOf ?? oneOf)?.filter((member) => member.type !== "null").map((member) => resolve(member, root));
  if (!members) return own;
  if (members.every((member) => member.enum || "const" in member)) return { enum: members.flatMap((member) => member.enum ?? [member.const]), ...own };
  return members.length === 1 ? { ...members[0], ...own } : { ...own, oneOf: members.flatMap((member) => member.oneOf ?? [member]) };
}

/** The properties that tell one member of a union from the others, such as `ask: choice`. */
export const tagsOf = (schema: Schema) => Object.entries(schema.properties ?? {}).filter(([name, property]) => "const" in property && schema.required?.includes(name));

export function memberFor(members: Schema[], value: unknown): Schema | undefined {
  if (isMapping(value)) return members.find((member) => member.type === "object" && tagsOf(member).every(([name, tag]) => value[name] === tag.const));
  const plain = members.filter((member) => member.type !== "object" && (member.type === "array") === Array.isArray(value));
  return plain.find((member) => member.enum?.includes(value) ?? (member.type === "integer" ? "number" : member.type) === typeof value) ?? plain[0];
}

export function memberName(member: Schema): string {
  if (member.choice) return member.choice;
  const tags = tagsOf(member).map(([name, tag]) => `${name} ${tag.const}`);
  if (tags.length) return member.description?.split("\n")[0].replace(/\.$/, "") ?? words(tags.join(", "));
  if (member.properties) return words(Object.keys(member.properties).slice(0, 3).join(", "));
  return { integer: "A number", number: "A number", boolean: "Yes or no", array: "A list", object: "A mapping" }[member.type ?? ""] ?? "Text";
}

/** What a new value starts as: its required parts, empty. */
export function blank(given: Schema, root: Schema): unknown {
  const schema = resolve(given, root);
  if ("const" in schema) return schema.const;
  if (schema.enum) return schema.enum[0];
  if (schema.oneOf) return blank(schema.oneOf[0], root);
  if (schema.widget === "task") {
    const members = resolve(schema.items!, root).oneOf ?? [];
    const first = (tag: string) => members.filter((member) => tagsOf(member).some(([name]) => name === tag)).slice(0, 1);
    // `label` is the column that the aggregate block reads.
    return [...first("show").map((member) => blank(member, root)), ...first("ask").map((member) => ({ ...(blank(member, root) as Mapping), name: "label" }))];
  }
  if (schema.type === "array") return Array.from({ length: schema.minItems ?? 0 }, () => blank(schema.items ?? {}, root));
  if (schema.type === "object") {
    const wanted = Object.entries(schema.properties ?? {}).filter(([name, property]) => property.starts || schema.required?.includes(name));
    return Object.fromEntries(wanted.map(([name, property]) => [name, property.starts ?? blank(property, root)]));
  }
  return schema.type === "boolean" ? false : "";
}

export function asText(value: unknown): string {
  if (value === null || value === undefined) return "";
  return typeof value !== "object" ? String(value) : "$number" in value ? String(value.$number) : JSON.stringify(value);
}

/** Text stays text unless it is plainly a number, so that "1." and "0.50" can be typed. The server reads either. */
export const asNumber = (text: string) => (Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text);

export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : value === null || value === undefined ? [] : [value]);

export const entriesOf = (value: unknown) => (!isMapping(value) ? [] : Array.isArray(value.$entries) ? value.$entries : Object.entries(value)) as [string, unknown][];

/** An undefined value removes the key. Keys keep their order. */
export function withKey<Holder extends Mapping>(holder: Holder, key: string, value: unknown): Holder {
  const changed = { ...holder, [key]: value };
  if (value === undefined) delete changed[key];
  return changed;
}

const leaves = (value: unknown): string[] => (isMapping(value) || Array.isArray(value) ? Object.values(value).flatMap(leaves) : [asText(value)]);

/** One line for a block's card. */
export function summarise(schema: Schema, params: Mapping): string {
  const parts = Object.entries(schema.properties ?? {}).flatMap(([name, property]) => {
    const value = params[name];
    if (property.widget === "task") return asList(value).map((part) => (isMapping(part) ? asText(part.question) : ""));
    if (property.widget === "code") return asText(value).split("\n").find((line) => !/^\s*(#|\/\/|$)/.test(line)) ?? "";
    if (value === undefined || property.widget === "textarea") return [];
    return typeof value === "number" || typeof value === "boolean" ? `${name.replaceAll("_", " ")} ${value}` : leaves(value).join(" ").trim();
  });
  return parts.filter(Boolean).join(" · ").slice(0, 80);
}
