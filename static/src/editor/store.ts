import { useSyncExternalStore } from "react";
import type { Outsiders } from "../shared/graph/products";
import { type Arc, type Drawing, type Point, type Ports, withPositions } from "./drawing";
import { type Draft, page, type Standing } from "./page";

export type Problem = { message: string; block: string | null; location: (string | number)[]; code_line: number | null };
export type Outlet = { source: string; port: string };
/** Where a new block goes: at a place, after a block's port, before a block, or into an arc. */
export type Placement = { at?: Point; from?: Outlet; before?: string; into?: Arc };
export type Overlay = { kind: "add"; placement: Placement } | { kind: "connect" | "input" | "find" | "history" | "shortcuts" | "rename" | "delete" };

/** `of` and `critical` are by block id; `critical` gives the place on the path. */
export type Levels = { of: Map<string, number>; count: number; path: string[]; critical: Map<string, number>; run: number | null; seconds: number | null };

type State = {
  drawing: Drawing;
  past: Drawing[];
  future: Drawing[];
  /** Blocks, notes and arcs. */
  selected: ReadonlySet<string>;
  /** What the side panel shows: a block's or note's id, or "workflow". */
  inspected: string | null;
  overlay: Overlay | null;
  trial: { block: string; attempt: number } | null;
  name: string;
  /** What the last import changed or left out. */
  notices: string[];
  /** By block id; the workflow's own are under "". */
  problems: ReadonlyMap<string, Problem[]>;
  /** By block id, as of the last time that its parameters were valid. */
  ports: Ports;
  columns: ReadonlyMap<string, string[]>;
  /** Each product of the project, with its producers in other workflows. */
  products?: Outsiders;
  showsLevels: boolean;
  /** Or why there are none. */
  levels: Levels | string | null;
  standing: Standing;
  /** The drawing that the server is known to hold. */
  stored: Drawing;
  /** Why the draft cannot be stored just now. */
  fault: string;
  /** Somebody else's draft, which ours would overwrite. */
  conflict: Draft | null;
};

const { drawing: given, notices = [], ...standing } = page.draft;
const opened = withPositions(given, new Map());
const HISTORY = 200;

export let state: State = {
  ...{ drawing: opened, stored: opened, past: [], future: [], standing, name: page.name, notices, fault: "", conflict: null },
  ...{ selected: new Set(), inspected: null, overlay: null, trial: null, problems: new Map(), ports: new Map(), columns: new Map(), showsLevels: false, levels: null },
};
const listeners = new Set<() => void>();

export function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function set(change: Partial<State>) {
  state = { ...state, ...change };
  for (const listener of listeners) listener();
}

export const useEditor = <Key extends keyof State>(key: Key) => useSyncExternalStore(subscribe, () => state[key]);

export function watch(key: keyof State, onChange: () => void) {
  let seen = state[key];
  subscribe(() => {
    if (seen === state[key]) return;
    seen = state[key];
    onChange();
  });
}

/** Blocks whose parameters were typed in since their ports were last known, so that their arcs should follow. */
export const retyped = new Set<string>();
let last = { gesture: "", at: 0 };

/** An undoable change. Quick changes in one `gesture`, such as typing in a field, are undone together. */
export function edit(drawing: Drawing, gesture = "") {
  if (!page.canEdit || drawing === state.drawing) return;
  const continues = gesture && gesture === last.gesture && Date.now() - last.at < 1500;
  last = { gesture, at: Date.now() };
  set({ drawing, past: continues ? state.past : [...state.past.slice(-HISTORY), state.drawing], future: [] });
}

/** Show another drawing, keeping selected the blocks that are still there. */
export function show(drawing: Drawing, change: Partial<State>) {
  last = { gesture: "", at: 0 };
  retyped.clear();
  set({ drawing, selected: new Set(drawing.blocks.map((block) => block.id).filter((id) => state.selected.has(id))), ...change });
}

export function undo() {
  if (state.past.length) show(state.past.at(-1)!, { past: state.past.slice(0, -1), future: [...state.future, state.drawing] });
}

export function redo() {
  if (state.future.length) show(state.future.at(-1)!, { future: state.future.slice(0, -1), past: [...state.past, state.drawing] });
}

export const blockWith = (id: string | null) => state.drawing.blocks.find((block) => block.id === id);
export const selectedBlock = () => (state.selected.size === 1 ? blockWith([...state.selected][0]) : undefined);
export const inspect = (id: string) => set({ selected: new Set([id]), inspected: id });
export const closeOverlay = () => set({ overlay: null });
