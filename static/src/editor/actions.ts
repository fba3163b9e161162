/** What the user can do to the drawing, by mouse or by key. */
import { BLOCK_WIDTH } from "../shared/graph/size";
import { toast } from "../shared/toast";
import { fitAll, focusCanvas, placeAt, reveal, view } from "./canvas/view";
import * as drawings from "./drawing";
import { arcName, arcsOf, type Block, changeBlock, type Drawing, noteId, placeOf, type Point, withAfter } from "./drawing";
import { blank } from "./form/schema";
import { type BlockType, blockTypes, counted, page } from "./page";
import { blockWith, edit, inspect, type Outlet, type Placement, selectedBlock, set, state } from "./store";

const STEP = BLOCK_WIDTH + 64;
const CLIPBOARD_MARK = "crowdhub-blocks";
const STARTER_CODE = '# input holds each parent\'s output, under its label.\nreturn input["default"]\n';

const sidePortsOf = (source: string) => blockTypes.get(blockWith(source)!.type)?.side_ports ?? [];

/** A port is named only where there are several or it is a side port, so that code can read `input["label"]`. */
export const outletName = ({ source, port }: Outlet) => arcName(blockWith(source)!.label, (state.ports.get(source)?.length ?? 1) > 1 || sidePortsOf(source).includes(port) ? port : "");

export function isConnected({ source, port }: Outlet, target: Block): boolean {
  const { label } = blockWith(source)!;
  const first = state.ports.get(source)?.[0] ?? "out";
  return target.after.map(drawings.splitArc).some(([parent, written]) => parent === label && (written || first) === (port || first));
}

export const canConnect = (from: Outlet, target: string) =>
  !!blockWith(target) && !isConnected(from, blockWith(target)!) && !drawings.lineage(state.drawing, from.source).has(target);

export function connect(from: Outlet, target: string) {
  if (canConnect(from, target)) edit(changeBlock(state.drawing, target, (block) => withAfter(block, [...block.after, outletName(from)])));
}

const mainOutletsOf = (source: string): Outlet[] => (state.ports.get(source) ?? [""]).map((port) => ({ source, port }));

export const outletsOf = (source: string): Outlet[] => [...mainOutletsOf(source), ...sidePortsOf(source).map((port) => ({ source, port }))];

/** After the selected block, on a port that feeds nothing yet; or in the selected arc. */
export function placementAtSelection(): Placement {
  const arcs = arcsOf(state.drawing);
  const block = selectedBlock();
  if (!block) return { into: state.selected.size === 1 ? arcs.find((arc) => state.selected.has(arc.id)) : undefined };
  const outlets = mainOutletsOf(block.id);
  const used = new Set(arcs.filter((arc) => arc.source === block.id).map((arc) => arc.port || outlets[0].port));
  return { from: outlets.find(({ port }) => !used.has(port)) ?? outlets[0] };
}

export function addBlock(type: BlockType, { at, from, before, into }: Placement) {
  let { drawing } = state;
  const label = drawings.freeLabel(type.name.replaceAll(/[._]/g, " "), new Set(drawing.blocks.map((block) => block.label)));
  const params = blank(type.schema, type.schema) as Block["params"];
  if (type.name === "lambda") params.code = STARTER_CODE;
  const parent = blockWith((from ?? into)?.source ?? null);
  const after = into ? [blockWith(into.target)!.after[into.index]] : from ? [outletName(from)] : [];
  const wanted: Point = parent ? [placeOf(parent)[0] + STEP, placeOf(parent)[1]] : placeAt();
  if (into) {
    const later = drawings.lineage(drawing, into.target, true);
    if (placeOf(blockWith(into.target)!)[0] < wanted[0] + STEP) drawing = drawings.move(drawing, (id, [x, y]) => (later.has(id) ? [x + STEP, y] : undefined));
    drawing = changeBlock(drawing, into.target, (block) => withAfter(block, block.after.with(into.index, label)));
  }
  if (before) drawing = changeBlock(drawing, before, (block) => withAfter(block, [...block.after, label]));
  const position = at ?? drawings.freePlace(drawing, wanted, drawings.drawnPorts(drawing, state.ports));
  const block = withAfter({ id: drawings.newId(), label, type: type.name, after: [], params, position }, after);
  edit({ ...drawing, blocks: [...drawing.blocks, block] });
  goTo(block);
}

export function goTo(block: Block) {
  inspect(block.id);
  reveal(placeOf(block));
  requestAnimationFrame(focusCanvas); // after a closing dialog has given the focus back
}

export function focusPanel(selector = "input, textarea, select") {
  if (state.selected.size !== 1) return;
  set({ inspected: [...state.selected][0] });
  requestAnimationFrame(() => {
    const field = document.querySelector<HTMLElement>(`.side-panel :is(${selector})`);
    field?.focus();
    if (field instanceof HTMLInputElement) field.select();
  });
}

export function addNote() {
  const { notes } = state.drawing;
  edit({ ...state.drawing, notes: [...notes, { text: "", position: drawings.freePlace(state.drawing, placeAt(view.pointer), drawings.drawnPorts(state.drawing, state.ports)) }] });
  inspect(noteId(notes.length));
  focusPanel();
}

export function removeAll(ids = state.selected) {
  if (!ids.size) return;
  edit(drawings.remove(state.drawing, ids));
  set({ selected: new Set(), inspected: null });
  focusCanvas();
}

export function tidy() {
  edit(drawings.arrange(state.drawing, state.ports));
  fitAll();
}

export function nudge([dx, dy]: Point) {
  if (state.selected.size) edit(drawings.move(state.drawing, (id, [x, y]) => (state.selected.has(id) ? [x + dx * 20, y + dy * 20] : undefined)), "nudge");
}

const places = ({ blocks, notes }: Drawing) => [
  ...blocks.map((block) => ({ id: block.id, place: placeOf(block) })),
  ...notes.map((note, index) => ({ id: noteId(index), place: placeOf(note) })),
];

export const selectAll = () => set({ selected: new Set(places(state.drawing).map(({ id }) => id)), inspected: null });

/** Selects the nearest block or note in a direction. */
export function step([dx, dy]: Point, extend = false) {
  const all = places(state.drawing);
  const latest = [...state.selected].at(-1);
  const origin = all.find(({ id }) => id === latest)?.place;
  const distance = ([x, y]: Point) => {
    if (!origin) return x;
    const [along, across] = [(x - origin[0]) * dx + (y - origin[1]) * dy, (x - origin[0]) * dy + (y - origin[1]) * dx];
    return along > 0 ? along + 2 * Math.abs(across) : Infinity;
  };
  const [next] = all.filter(({ place }) => distance(place) < Infinity).sort((a, b) => distance(a.place) - distance(b.place));
  if (!next) return;
  const others = extend ? [...state.selected].filter((id) => id !== next.id) : [];
  set({ selected: new Set([...others, next.id]), inspected: !extend && state.inspected ? next.id : null });
  reveal(next.place);
}

function selection(): Drawing {
  const { drawing, selected } = state;
  return { blocks: drawing.blocks.filter((block) => selected.has(block.id)), notes: drawing.notes.filter((_, index) => selected.has(noteId(index))) };
}

function addCopies(copied: Drawing, at?: Point) {
  const all = places(copied).map(({ place }) => place);
  if (!all.length) return;
  const [left, top] = [0, 1].map((axis) => Math.min(...all.map((place) => place[axis])));
  // Rows of the copy that would cover a block push all of it down.
  const [dx, dy] = at ? [at[0] - left, at[1] - top] : [0, 0];
  const ports = drawings.drawnPorts(state.drawing, state.ports);
  let drop = 0;
  for (let pushed = 1; pushed > 0; drop += pushed) {
    pushed = Math.max(...all.map(([x, y]) => drawings.freePlace(state.drawing, [x + dx, y + dy + drop], ports)[1] - Math.round(y + dy + drop)));
  }
  const [drawing, ids] = drawings.paste(state.drawing, copied, [dx, dy + (drop || (at ? 0 : 40))]);
  edit(drawing);
  set({ selected: new Set(ids), inspected: null });
  reveal([left + dx, top + dy + drop]);
}

export const duplicate = () => addCopies(selection());

export function copy(event: ClipboardEvent) {
  const copied = selection();
  if (!places(copied).length) return;
  event.preventDefault();
  event.clipboardData!.setData("text/plain", JSON.stringify({ [CLIPBOARD_MARK]: copied }));
  if (event.type === "cut" && page.canEdit) removeAll();
  else toast(`Copied ${copied.blocks.length ? counted(copied.blocks.length, "block") : counted(copied.notes.length, "note")}.`);
}

export function paste(event: ClipboardEvent) {
  if (!page.canEdit) return;
  try {
    addCopies(JSON.parse(event.clipboardData!.getData("text/plain"))[CLIPBOARD_MARK], placeAt(view.pointer));
  } catch {
    toast("The clipboard holds no blocks. Copy some in an editor first, or import a file from the menu.", "warning");
  }
}

export function tryBlock(block = selectedBlock()) {
  if (block) set({ trial: { block: block.id, attempt: (state.trial?.attempt ?? 0) + 1 } });
  if (block) reveal(placeOf(block));
}
