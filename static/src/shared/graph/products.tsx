/** Products as nodes between their producers and their consumers, for the editor and the run graph. */
import { type Edge, Handle, type Node, type NodeProps, Position, type XYPosition } from "@xyflow/react";
import type { ReactNode } from "react";
import { Icon } from "../Icon";
import { type State, stateLabel } from "../StateBadge";
import { BLOCK_WIDTH } from "./size";

export type Declarer = { id: string; produces: string[]; requires: string[] };
/** A producer in another workflow. */
export type Outsider = { name: string; state?: State; href?: string };
export type Outsiders = ReadonlyMap<string, Outsider[]>;
export type Pill = { name: string; note: string; icon: string; state?: State; href?: string; isOutside?: boolean };
export type PillNode = Node<Pill> & { width: number; height: number };
type Placed = { position: XYPosition; height: number };

export const PILL = { width: 176, height: 46 };
const GAP = 56;
const MOST_OUTSIDERS = 6;
const MOST_DODGING = 300; // products; more are placed without looking for a free spot

function Named({ href, children }: { href?: string; children: ReactNode }) {
  return href ? <a className="truncate nodrag" href={href}>{children}</a> : <strong className="truncate">{children}</strong>;
}

export function ProductPill({ data: { name, note, icon, state, href, isOutside } }: NodeProps<Node<Pill>>) {
  return (
    <div className={isOutside ? "product-pill outside" : "product-pill"} data-state={state} title={`${name}: ${note}`}>
      {!isOutside && <Handle type="target" position={Position.Left} isConnectable={false} />}
      <Icon name={icon} />
      <div>
        <Named href={href}>{name}</Named>
        <span className="muted truncate">{note}</span>
      </div>
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </div>
  );
}

/** The nodes have no place yet. Without `outsiders`, it is not known whether other workflows produce anything. */
export function productGraph(blocks: Declarer[], outsiders?: Outsiders, href?: string) {
  const products = new Map<string, { producers: Set<string>; consumers: Set<string> }>();
  const product = (name: string) => products.get(name) ?? products.set(name, { producers: new Set(), consumers: new Set() }).get(name)!;
  for (const { id, produces, requires } of blocks) {
    for (const name of produces) product(name).producers.add(id);
    for (const name of requires) product(name).consumers.add(id);
  }
  const [nodes, edges]: [PillNode[], Edge[]] = [[], []];
  const add = (id: string, data: Pill) => nodes.push({ id, type: "product", position: { x: 0, y: 0 }, ...PILL, data, selectable: false, draggable: false });
  const link = (source: string, target: string) => edges.push({ id: `product:arc${edges.length}`, source, target, className: "product-arc", selectable: false, ariaLabel: "Through a product" });
  [...products].forEach(([name, { producers, consumers }], index) => {
    const id = `product:${index}`;
    const others = (consumers.size && outsiders?.get(name)) || [];
    const isMissing = outsiders && !producers.size && !others.length;
    add(id, { name, href, icon: "package", note: isMissing ? "Nobody produces it" : "Product", state: isMissing ? "failed" : undefined });
    for (const producer of producers) link(producer, id);
    for (const consumer of consumers) link(id, consumer);
    const shown = others.length > MOST_OUTSIDERS ? [...others.slice(0, MOST_OUTSIDERS - 1), { name: `${others.length - MOST_OUTSIDERS + 1} more`, href }] : others;
    shown.forEach(({ state, ...other }: Outsider, place) => {
      add(`${id}:${place}`, { ...other, state, isOutside: true, icon: state ? `state-${state}` : "workflow", note: state ? `Other workflow · ${stateLabel(state).toLowerCase()}` : "Other workflow" });
      link(`${id}:${place}`, id);
    });
  });
  return { nodes, edges };
}

/** Among blocks that have their places: each product before its consumers or after its producers, on a free spot. */
export function placeProducts({ nodes, edges }: ReturnType<typeof productGraph>, blocks: ReadonlyMap<string, Placed>): PillNode[] {
  const placed = new Map([...blocks].map(([id, box]) => [id, { ...box, width: BLOCK_WIDTH }]));
  const [into, outOf] = [Map.groupBy(edges, (edge) => edge.target), Map.groupBy(edges, (edge) => edge.source)];
  const boxes = (ids: string[] = []) => ids.flatMap((id) => placed.get(id) ?? []);
  return nodes.map((node) => {
    const before = boxes(into.get(node.id)?.map((edge) => edge.source));
    const after = boxes(outOf.get(node.id)?.map((edge) => edge.target));
    const earliest = before.reduce((most, box) => Math.max(most, box.position.x + box.width + GAP), -Infinity);
    const latest = after.reduce((least, box) => Math.min(least, box.position.x - PILL.width - GAP), Infinity);
    const x = !before.length ? latest : !after.length ? earliest : (earliest + latest) / 2;
    const near = after.length ? after : before;
    let y = near.reduce((sum, box) => sum + box.position.y + box.height / 2, 0) / near.length - PILL.height / 2;
    const column = nodes.length > MOST_DODGING ? [] : [...placed.values()].filter((box) => box.position.x < x + PILL.width && box.position.x + box.width > x);
    for (const { position, height } of column.sort((a, b) => a.position.y - b.position.y)) {
      if (y < position.y + height + 12 && y + PILL.height > position.y) y = position.y + height + 12;
    }
    placed.set(node.id, { position: { x, y }, ...PILL });
    return { ...node, position: { x, y } };
  });
}
