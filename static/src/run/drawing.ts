import type { Edge, Node, Rect, XYPosition } from "@xyflow/react";
import { layout } from "../shared/graph/layout";
import { type Outsiders, PILL, placeProducts, productGraph } from "../shared/graph/products";
import { BLOCK_WIDTH, blockHeight } from "../shared/graph/size";
import type { Graph } from "./types";

export type Box = Node & { width: number; height: number };
export type Drawing = { nodes: Box[]; edges: Edge[]; byId: Map<string, Box> };

const NOTE_SIZE = [240, 140];
const MOST_NODES = 600;
const MOST_LEAVING = 12; // for each block

/** A run adds the arc from a crowd task's gold, which makes its card taller than it was in the editor. */
function fitsAsPlaced(blocks: Graph["blocks"]): boolean {
  if (!blocks.every((block) => block.position)) return false;
  const covers = ({ position, ports }: Graph["blocks"][number], [x, y]: number[]) => Math.abs(x - position![0]) < BLOCK_WIDTH && y > position![1] && y < position![1] + blockHeight(ports.length);
  return !blocks.some((block) => block.ports.includes("gold") && blocks.some((other) => covers(block, other.position!)));
}

/** Nodes never change: each card listens for its own state. Their ids are numbers, since a label is any text. */
export function draw({ blocks, arcs, notes }: Graph, outsiders?: Outsiders, productsUrl?: string): Drawing {
  const ids = new Map(blocks.map((block, index) => [block.label, String(index)]));
  const sizes = blocks.map((block, index) => ({ id: String(index), width: BLOCK_WIDTH, height: blockHeight(block.ports.length) }));
  const portOrder = (arc: Graph["arcs"][number]) => blocks[Number(ids.get(arc.source))].ports.indexOf(arc.port);
  const edges = arcs
    .toSorted((a, b) => portOrder(a) - portOrder(b))
    .map((arc, index) => ({ id: `arc${index}`, source: ids.get(arc.source)!, sourceHandle: arc.port, target: ids.get(arc.target)!, ariaLabel: `${arc.source} to ${arc.target}` }));
  const products = productGraph(blocks.map((block, index) => ({ ...block, id: String(index) })), outsiders, productsUrl);
  const positions = fitsAsPlaced(blocks) ? null : layout([...sizes, ...products.nodes], [...edges, ...products.edges]);
  const cards = blocks.map((block, index): Box => {
    const position = positions?.get(String(index)) ?? { x: block.position![0], y: block.position![1] };
    return { ...sizes[index], type: "block", position, data: { block, group: block.group } };
  });
  const centred = ({ x, y }: XYPosition) => ({ x: x + (BLOCK_WIDTH - PILL.width) / 2, y });
  const pills = positions ? products.nodes.map((node) => ({ ...node, position: centred(positions.get(node.id)!) })) : placeProducts(products, new Map(cards.map((card) => [card.id, card])));
  // A note's place means nothing beside blocks that have been laid out afresh, so such notes go in a row above them.
  const top = [...cards, ...pills].reduce((highest, card) => Math.min(highest, card.position.y), Infinity);
  let left = 0;
  const papers = notes.map(({ text, position: [x, y], size }, index): Box => {
    const [width, height] = size ?? NOTE_SIZE;
    const position = positions ? { x: left, y: top - height - 32 } : { x, y };
    left += width + 24;
    return { id: `note${index}`, type: "note", position, width, height, zIndex: -1, data: { text } };
  });
  // Marked as measured, nodes keep their handles, and so their arcs, when the products are drawn again.
  const nodes: Box[] = [...papers, ...cards, ...pills].map((node) => ({ ...node, measured: { width: node.width, height: node.height } }));
  return { nodes, edges: [...edges, ...products.edges], byId: new Map(nodes.map((node) => [node.id, node])) };
}

/** What touches an area, with the shortest of the arcs that leave it: one block may have thousands. */
export function partIn({ nodes, edges, byId }: Drawing, area: Rect) {
  const touches = ({ position: { x, y }, width, height }: Box) => x < area.x + area.width && x + width > area.x && y < area.y + area.height && y + height > area.y;
  const near = new Set(nodes.filter(touches).slice(0, MOST_NODES).map((node) => node.id));
  const inner = edges.filter((edge) => near.has(edge.source) && near.has(edge.target)).slice(0, MOST_NODES * 2);
  const length = ({ source, target }: Edge) => {
    const [from, to] = [byId.get(source)!.position, byId.get(target)!.position];
    return Math.hypot(from.x - to.x, from.y - to.y);
  };
  const leaving = edges.filter((edge) => near.has(edge.source) !== near.has(edge.target)).sort((a, b) => length(a) - length(b));
  const counts = new Map<string, number>();
  const kept = leaving
    .filter(({ source, target }) => {
      const end = near.has(source) ? source : target;
      return counts.set(end, (counts.get(end) ?? 0) + 1).get(end)! <= MOST_LEAVING;
    })
    .slice(0, MOST_NODES);
  const ids = new Set([...near, ...kept.flatMap(({ source, target }) => [source, target])]);
  return { nodes: [...ids].map((id) => byId.get(id)!), edges: [...inner, ...kept] };
}
