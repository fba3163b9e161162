/** The drawing as React Flow's nodes and edges. What has not changed stays the same object, so it is not drawn again. */
import type { Edge, Node } from "@xyflow/react";
import { placeProducts, productGraph } from "../../shared/graph/products";
import { blockHeight } from "../../shared/graph/size";
import { arcsOf, type Block, declarersOf, drawnPorts, NOTE_SIZE, noteId, placeOf } from "../drawing";
import { summarise } from "../form/schema";
import { groupOf } from "../groups";
import { blockTypes, page } from "../page";
import { state } from "../store";

export const plain = (message: string) => message.replaceAll("`", "");
const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

const levelsNow = () => (typeof state.levels === "string" ? null : state.levels);
const productsNow = () => productGraph(declarersOf(state.drawing), state.products, `/projects/${page.project}/products/`);

function cardOf(block: Block, outputs: string[]) {
  const type = blockTypes.get(block.type);
  const problems = state.problems.get(block.id)?.map(({ message }) => plain(message));
  const detail = problems?.[0] ?? (type && summarise(type.schema, block.params));
  const [level, isCritical] = [levelsNow()?.of.get(block.id), levelsNow()?.critical.has(block.id)];
  const mark = level === undefined ? undefined : { text: `Level ${level}${isCritical ? " · critical" : ""}`, tone: isCritical ? "warning" : "neutral" };
  return { mark, group: groupOf(block), type: block.type, label: block.label, subtitle: `${type?.title ?? block.type}${block.for_each ? " · repeated" : ""}`, outputs, problem: problems?.join("\n"), detail };
}

export function nodesNow(previous: Node[]): Node[] {
  const known = new Map(previous.map((node) => [node.id, node]));
  const outputs = drawnPorts(state.drawing, state.ports);
  function node(id: string, [x, y]: number[], data: Node["data"], rest: Partial<Node>): Node {
    const old = known.get(id);
    const fresh = { ...old, id, position: { x, y }, data, selected: state.selected.has(id), ...rest };
    if (old?.dragging || old?.resizing) Object.assign(fresh, { position: old.position, width: old.width, height: old.height });
    return old && same(old, fresh) ? old : fresh;
  }
  const boxes = state.drawing.blocks.map((block) => [block.id, { position: { x: placeOf(block)[0], y: placeOf(block)[1] }, height: blockHeight(outputs.get(block.id)!.length) }] as const);
  return [
    ...placeProducts(productsNow(), new Map(boxes)).map(({ id, position, data, ...rest }) => node(id, [position.x, position.y], data, rest)),
    ...state.drawing.notes.map((note, index) => {
      const [width, height] = note.size ?? NOTE_SIZE;
      return node(noteId(index), placeOf(note), { text: note.text }, { type: "note", width, height, zIndex: -1 });
    }),
    ...state.drawing.blocks.map((block) => node(block.id, placeOf(block), cardOf(block, outputs.get(block.id)!), { type: "block" })),
  ];
}

export function edgesNow(previous: Edge[]): Edge[] {
  const known = new Map(previous.map((edge) => [edge.id, edge]));
  const outputs = drawnPorts(state.drawing, state.ports);
  const critical = levelsNow()?.critical;
  const areLinked = (source: string, target: string) => critical?.has(source) && critical.get(target) === critical.get(source)! + 1;
  const arcs = arcsOf(state.drawing).map((arc): Edge => {
    const { id, source, target } = arc;
    const className = areLinked(source, target) ? "critical" : undefined;
    return { id, type: "arc", source, target, sourceHandle: arc.port || outputs.get(source)![0], selected: state.selected.has(id), data: arc, className };
  });
  const { edges } = productsNow();
  const touching = Map.groupBy(critical ? edges.filter(({ source, target }) => critical.has(source) || critical.has(target)) : [], ({ source, target }) => (critical!.has(source) ? target : source));
  for (const around of touching.values()) {
    for (const edge of around) if (around.some((other) => areLinked(edge.source, other.target) || areLinked(other.source, edge.target))) edge.className += " critical";
  }
  return [...arcs, ...edges].map((fresh) => (same(known.get(fresh.id), fresh) ? known.get(fresh.id)! : fresh));
}
