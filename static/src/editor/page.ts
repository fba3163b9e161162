export { counted } from "../run/format";
import { pageData } from "../shared/api";
import type { Drawing } from "./drawing";
import type { Schema } from "./form/schema";

export type BlockType = { name: string; title: string; category: string; description: string; side_ports: string[]; schema: Schema };
export type Standing = { revision: number; version: number; base: number; changed: boolean; saved_by: string };
export type Draft = Standing & { drawing: Drawing; notices?: string[] };

export const page = pageData<{
  id: number;
  name: string;
  project: number;
  itemCount: number;
  canEdit: boolean;
  canDelete: boolean;
  backupKey: string;
  draft: Draft;
  types: BlockType[];
  settings: { block: Schema; workflow: Schema };
}>("editor-data");

export const blockTypes = new Map(page.types.map((type) => [type.name, type]));
export const route = (path = "") => `/api/workflows/${page.id}/${path}`;
