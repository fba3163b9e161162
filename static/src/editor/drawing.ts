/** The workflow as the editor holds it (see workflows/drawings.py). Every change gives a new drawing and keeps unknown keys. */
import { layout } from "../shared/graph/layout";
import { type Declarer, productGraph } from "../shared/graph/products";
import { BLOCK_WIDTH, blockHeight } from "../shared/graph/size";
import { asList, asText } from "./form/schema";

export type Point = [number, number];
export type Block = { id: string; label: string; type: string; after: string[]; params: Record<string, unknown>; position?: Point; [setting: string]: unknown };
export type Note = { text: string; position?: Point; size?: Point };
export type Drawing = { blocks: Block[]; notes: Note[]; [setting: string]: unknown };
export type Ports = ReadonlyMap<string, string[]>;
/** `port` is empty where the source's first is meant; `index` is the place in the target's `after`. */
export type Arc = { id: string; source: string; port: string; target: string; index: number; of: number };

export const NOTE_SIZE: Point = [220, 110];
export const noteId = (index: number) => `note:${index}`;
export const newId = () => Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) => byte.toString(16).padStart(2, "0")).join("");
export const placeOf = (thing: Block | Note) => thing.position ?? [0, 0];
export const arcName = (label: string, port: string) => (port ? `${label}.${port}` : label);

export function splitArc(name: string): [label: string, port: string] {
  const dot = name.indexOf(".");
  return dot < 0 ? [name, ""] : [name.slice(0, dot), name.slice(dot + 1)];
}

export function arcsOf({ blocks }: Drawing): Arc[] {
  const ids = new Map(blocks.map((block) => [block.label, block.id]));
  return blocks.flatMap((block) =>
    block.after.flatMap((name, index) => {
      const [label, port] = splitArc(name);
      const source = ids.get(label);
      return source ? [{ id: `arc:${block.id}:${index}`, source, port, target: block.id, index, of: block.after.length }] : [];
    }),
  );
}

/** The server's ports, and any others that arcs name: side ports, and those of blocks whose parameters are invalid. */
export function drawnPorts(drawing: Drawing, ports: Ports): Map<string, string[]> {
  const named = new Map(drawing.blocks.map(({ id }) => [id, new Set(ports.get(id))]));
  for (const { source, port } of arcsOf(drawing)) if (port) named.get(source)!.add(port);
  return new Map([...named].map(([id, names]) => [id, names.size ? [...names] : ["out"]]));
}

const productNames = (value: unknown) => asList(value).map((name) => asText(name).trim()).filter(Boolean);
export const declarersOf = ({ blocks }: Drawing): Declarer[] => blocks.map(({ id, produces, requires }) => ({ id, produces: productNames(produces), requires: productNames(requires) }));

/** The block and all that it comes after, or with `forwards` all that comes after it. */
export function lineage(drawing: Drawing, id: string, forwards = false): Set<string> {
  const next = new Map(drawing.blocks.map((block) => [block.id, [] as string[]]));
  for (const { source, target } of arcsOf(drawing)) next.get(forwards ? source : target)!.push(forwards ? target : source);
  const found = new Set([id]);
  for (const each of found) for (const other of next.get(each) ?? []) found.add(other);
  return found;
}

export const changeBlock = (drawing: Drawing, id: string, change: (block: Block) => Block): Drawing => ({
  ...drawing,
  blocks: drawing.blocks.map((block) => (block.id === id ? change(block) : block)),
});

const READ = /(?<![\w$.])input(?:(\s*\[\s*|\.get\(\s*)(["'`])((?:\\.|(?!\2).)*)\2|\.([\p{L}_$][\p{L}\d_$]*)(?![\p{L}\d_$(]))/gu;

/** Code that reads `input["old"]` goes on working when that input gets another name. */
function followInputs(block: Block, names: Map<string, string>): Block {
  if (typeof block.params.code !== "string" || !names.size) return block;
  const code = block.params.code.replace(READ, (read, opening = "", quote = '"', quoted?: string, property?: string) => {
    const name = names.get(property ?? quoted!.replace(/\\(.)/g, "$1"));
    if (name === undefined) return read;
    const literal = quote + name.replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`) + quote;
    return property ? `input[${literal}]` : `input${opening}${literal}`;
  });
  return { ...block, params: { ...block.params, code } };
}

export function withAfter(block: Block, after: string[]): Block {
  const [was, now] = [block.after, after].map((names) => (names.length ? names : ["default"]));
  const [gone, come] = [was.filter((name) => !now.includes(name)), now.filter((name) => !was.includes(name))];
  return followInputs({ ...block, after }, new Map(gone.length === 1 && come.length === 1 ? [[gone[0], come[0]]] : []));
}

export function renameArcs(blocks: Block[], rename: (label: string, port: string) => string | undefined): Block[] {
  return blocks.map((block) => {
    const after = block.after.map((name) => rename(...splitArc(name)) ?? name);
    const names = new Map(block.after.flatMap((name, index) => (name === after[index] ? [] : [[name, after[index]] as const])));
    return names.size ? followInputs({ ...block, after }, names) : block;
  });
}

export function renameBlock(drawing: Drawing, { id, label: old }: Block, label: string): Drawing {
  const blocks = renameArcs(drawing.blocks, (parent, port) => (parent === old ? arcName(label, port) : undefined));
  return changeBlock({ ...drawing, blocks }, id, (block) => ({ ...block, label }));
}

/** Arcs stay with their port when it is renamed, or when another port becomes the first. */
export function followPorts(drawing: Drawing, id: string, was: string[], now: string[]): Drawing {
  const label = drawing.blocks.find((block) => block.id === id)?.label;
  const blocks = renameArcs(drawing.blocks, (parent, written) => {
    if (parent !== label) return undefined;
    const port = written || was[0];
    const successor = was.length === now.length ? now[was.indexOf(port)] : undefined;
    const kept = !now.includes(port) && successor && !was.includes(successor) ? successor : port;
    return !written && kept === now[0] ? undefined : arcName(parent, kept);
  });
  return blocks.some((block, index) => block !== drawing.blocks[index]) ? { ...drawing, blocks } : drawing;
}

export function freeLabel(wanted: string, taken: ReadonlySet<string>): string {
  if (!taken.has(wanted)) return wanted;
  const stem = wanted.replace(/ \d+$/, "").slice(0, 190);
  let number = 2;
  while (taken.has(`${stem} ${number}`)) number++;
  return `${stem} ${number}`;
}

/** The first place at or below `wanted` that no block covers. */
export function freePlace({ blocks }: Drawing, [x, y]: Point, ports: Ports): Point {
  const column = blocks.filter((block) => Math.abs(placeOf(block)[0] - x) < BLOCK_WIDTH).sort((a, b) => placeOf(a)[1] - placeOf(b)[1]);
  for (const block of column) {
    const top = placeOf(block)[1];
    const bottom = top + blockHeight(ports.get(block.id)?.length);
    if (y < bottom && y + blockHeight() > top) y = bottom + 28;
  }
  return [Math.round(x), Math.round(y)];
}

/** Removes blocks, notes and arcs by id. */
export function remove(drawing: Drawing, ids: ReadonlySet<string>): Drawing {
  const labels = new Set(drawing.blocks.filter((block) => ids.has(block.id)).map((block) => block.label));
  const blocks = drawing.blocks
    .filter((block) => !ids.has(block.id))
    .map((block) => {
      const after = block.after.filter((name, index) => !labels.has(splitArc(name)[0]) && !ids.has(`arc:${block.id}:${index}`));
      return after.length === block.after.length ? block : withAfter(block, after);
    });
  return { ...drawing, blocks, notes: drawing.notes.filter((_, index) => !ids.has(noteId(index))) };
}

export function move(drawing: Drawing, to: (id: string, from: Point) => Point | undefined): Drawing {
  function moved<Thing extends Block | Note>(thing: Thing, id: string): Thing {
    const place = to(id, placeOf(thing));
    return place ? { ...thing, position: place.map(Math.round) } : thing;
  }
  return { ...drawing, blocks: drawing.blocks.map((block) => moved(block, block.id)), notes: drawing.notes.map((note, index) => moved(note, noteId(index))) };
}

export function arrange(drawing: Drawing, mainPorts: Ports): Drawing {
  const ports = drawnPorts(drawing, mainPorts);
  const rank = (arc: Arc) => Math.max(0, ports.get(arc.source)?.indexOf(arc.port) ?? 0);
  const sizes = drawing.blocks.map(({ id }) => ({ id, height: blockHeight(ports.get(id)?.length) }));
  const products = productGraph(declarersOf(drawing));
  const places = layout([...sizes, ...products.nodes], [...arcsOf(drawing).sort((a, b) => rank(a) - rank(b)), ...products.edges]);
  return move(drawing, (id) => places.has(id) ? [places.get(id)!.x, places.get(id)!.y] : undefined);
}

/** Blocks from a file may have no position. They are laid out below those that have one. */
export function withPositions(drawing: Drawing, ports: Ports): Drawing {
  const unplaced = drawing.blocks.filter((block) => !block.position);
  if (!unplaced.length) return drawing;
  const arranged = arrange({ blocks: unplaced, notes: [] }, drawnPorts(drawing, ports)).blocks;
  const top = arranged.reduce((least, block) => Math.min(least, block.position![1]), Infinity);
  const below = drawing.blocks.reduce((most, block) => (block.position ? Math.max(most, block.position[1] + 200) : most), 0);
  const places = new Map(arranged.map(({ id, position }) => [id, [position![0], position![1] - top + below] as Point]));
  return move(drawing, (id) => places.get(id));
}

/** Copies get new ids and free labels. They keep the arcs among them, and those from blocks that are here. */
export function paste(drawing: Drawing, copied: Drawing, [dx, dy]: Point): [Drawing, string[]] {
  const here = new Set(drawing.blocks.map((block) => block.label));
  const taken = new Set([...here, ...copied.blocks.map((block) => block.label)]);
  const labels = new Map<string, string>();
  for (const { label } of copied.blocks) {
    labels.set(label, here.has(label) ? freeLabel(label, taken) : label);
    taken.add(labels.get(label)!);
  }
  const known = (name: string) => labels.has(splitArc(name)[0]) || here.has(splitArc(name)[0]);
  const connected = copied.blocks.map((block) => withAfter(block, block.after.filter(known)));
  const renamed = renameArcs(connected, (parent, port) => arcName(labels.get(parent) ?? parent, port));
  const copies = move({ blocks: renamed.map((block) => ({ ...block, id: newId(), label: labels.get(block.label)! })), notes: copied.notes }, (_, [x, y]) => [x + dx, y + dy]);
  const ids = [...copies.blocks.map((block) => block.id), ...copies.notes.map((_, index) => noteId(drawing.notes.length + index))];
  return [{ ...drawing, blocks: [...drawing.blocks, ...copies.blocks], notes: [...drawing.notes, ...copies.notes] }, ids];
}
