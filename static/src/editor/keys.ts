import * as actions from "./actions";
import { fitAll, focusCanvas, view } from "./canvas/view";
import type { Point } from "./drawing";
import { toggleGroup } from "./groups";
import { page } from "./page";
import { redo, selectedBlock, set, state, undo } from "./store";
import { saveVersion } from "./sync/saving";

/** `anywhere` also works in a form; `reads` also works for a viewer. One with no `run` is only listed. */
type Shortcut = { keys: string[]; does: string; run?: (direction: Point) => unknown; anywhere?: boolean; reads?: boolean };

const DIRECTIONS = new Map<string, Point>([["ArrowLeft", [-1, 0]], ["ArrowRight", [1, 0]], ["ArrowUp", [0, -1]], ["ArrowDown", [0, 1]]]);

export const openPalette = (placement = actions.placementAtSelection()) => set({ overlay: { kind: "add", placement } });

function back() {
  if (document.activeElement?.closest(".side-panel, .palette, .trial")) return focusCanvas();
  set(state.inspected ? { inspected: null } : state.trial ? { trial: null } : { selected: new Set() });
}

const ALL: Shortcut[] = [
  { keys: ["A"], does: "Add a block, after the selected one", run: () => openPalette() },
  { keys: ["C"], does: "Connect the selected block to another", run: () => selectedBlock() && set({ overlay: { kind: "connect" } }) },
  { keys: ["N"], does: "Add a note", run: actions.addNote },
  { keys: ["G"], does: "Make the selected crowd tasks a group, or leave it", run: toggleGroup },
  { keys: ["Enter"], does: "Edit the selected block", run: () => actions.focusPanel(".panel-body :is(input, textarea, select, [contenteditable])"), reads: true },
  { keys: ["F2"], does: "Rename it", run: () => actions.focusPanel() },
  { keys: ["Ctrl+Enter"], does: "Try it", run: () => actions.tryBlock(), anywhere: true },
  { keys: ["Escape"], does: "Back to the canvas; close the panel", run: back, anywhere: true, reads: true },
  { keys: ["Arrows"], does: "Select the next block", run: (direction) => actions.step(direction), reads: true },
  { keys: ["Ctrl+Shift+Arrows"], does: "Select it as well", run: (direction) => actions.step(direction, true), reads: true },
  { keys: ["Shift+Arrows"], does: "Move the selection", run: actions.nudge },
  { keys: ["Shift+Drag", "Ctrl+Click"], does: "Select several", reads: true },
  { keys: ["Ctrl+A"], does: "Select everything", run: actions.selectAll, reads: true },
  { keys: ["F"], does: "Find a block", run: () => set({ overlay: { kind: "find" } }), reads: true },
  { keys: ["Ctrl+C", "Ctrl+X", "Ctrl+V"], does: "Copy, cut, paste" },
  { keys: ["Ctrl+D"], does: "Duplicate", run: actions.duplicate },
  { keys: ["Delete", "Backspace"], does: "Delete", run: () => actions.removeAll() },
  { keys: ["Ctrl+Z"], does: "Undo", run: undo, anywhere: true },
  { keys: ["Ctrl+Shift+Z", "Ctrl+Y"], does: "Redo", run: redo, anywhere: true },
  { keys: ["Ctrl+S"], does: "Save a version", run: () => saveVersion(), anywhere: true },
  { keys: ["L"], does: "Tidy the layout", run: actions.tidy },
  { keys: ["1"], does: "Fit everything in view", run: fitAll, reads: true },
  { keys: ["+", "="], does: "Zoom in", run: () => view.flow?.zoomIn({ duration: 100 }), reads: true },
  { keys: ["-"], does: "Zoom out", run: () => view.flow?.zoomOut({ duration: 100 }), reads: true },
  { keys: ["?"], does: "Show this list", run: () => set({ overlay: { kind: "shortcuts" } }), reads: true },
];
export const SHORTCUTS = ALL.filter((shortcut) => page.canEdit || shortcut.reads);

function nameOf({ key, ctrlKey, metaKey, shiftKey }: KeyboardEvent) {
  const isSymbol = /^[^a-z]$/i.test(key); // whether these take Shift depends on the keyboard
  const name = DIRECTIONS.has(key) ? "Arrows" : key.length === 1 ? key.toUpperCase() : key;
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${shiftKey && !isSymbol ? "Shift+" : ""}${name}`;
}

const inOverlay = () => document.querySelector("dialog[open], .menu:popover-open");
const inForm = () => document.activeElement?.closest("input, textarea, select, [contenteditable], .side-panel, .trial");

export function listenToKeys() {
  document.addEventListener("keydown", (event) => {
    if (!event.key || event.defaultPrevented || event.altKey || event.isComposing || inOverlay()) return;
    const shortcut = SHORTCUTS.find(({ keys }) => keys.includes(nameOf(event)));
    if (!shortcut?.run || (inForm() && !shortcut.anywhere)) return;
    if (nameOf(event) === "Enter" && document.activeElement?.closest("a, button, summary")) return;
    event.preventDefault();
    // A label is applied when its field is left.
    if (event.key !== "Escape" && document.activeElement?.matches(".label-field")) focusCanvas();
    shortcut.run(DIRECTIONS.get(event.key) ?? [0, 0]);
  });
  for (const [name, handle] of [["copy", actions.copy], ["cut", actions.copy], ["paste", actions.paste]] as const) {
    document.addEventListener(name, (event) => inOverlay() || inForm() || handle(event));
  }
}
