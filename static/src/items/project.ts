export type Row = Record<string, unknown>;
export type ColumnKind = "text" | "number" | "boolean" | "json" | "mixed" | "empty";
export type ItemColumn = { name: string; kind: ColumnKind };
export type Project = { id: number; item_count: number; columns: ItemColumn[]; items_revision: number };
export type Item = { id: number; revision: number; data: Row };
export type Page<Result> = { count: number; results: Result[] };

export const projectApi = (id: number) => `/api/projects/${id}/`;

/** A column may be called `constructor`, which every object seems to have. */
export const cellOf = (row: Row, name: string) => (Object.hasOwn(row, name) ? row[name] : undefined);

export const counted = (count: number, noun: string) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export function formatBytes(bytes: number) {
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KB` : `${(bytes / 2 ** 20).toLocaleString(undefined, { maximumFractionDigits: 1 })} MB`;
}

/** Lets the server tell a resent request from a new one. `randomUUID` is missing on plain HTTP. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
