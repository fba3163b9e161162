import { Graph, layout as dagre } from "@dagrejs/dagre";
import { BLOCK_WIDTH, blockHeight } from "./size";

type Block = { id: string; height?: number };
type Arc = { source: string; target: string };
type Positions = Map<string, { x: number; y: number }>;

const COLUMN_GAP = 64;
const ROW_GAP = 28;
// dagre recurses, and its time grows steeply with blocks and with the levels that arcs cross.
const DAGRE_LIMIT = 400;

const heightOf = (block: Block) => block.height ?? blockHeight();

/** The top left corner of each block, left to right. Cycles and arcs to unknown blocks are tolerated. */
export function layout(blocks: Block[], allArcs: Arc[]): Positions {
  const ids = new Set(blocks.map((block) => block.id));
  const arcs = allArcs.filter(({ source, target }) => source !== target && ids.has(source) && ids.has(target));
  const levels = levelsOf(blocks, arcs);
  const crossings = arcs.reduce((sum, arc) => sum + Math.max(1, levels.get(arc.target)! - levels.get(arc.source)!), 0);
  return blocks.length + crossings > DAGRE_LIMIT ? byLevel(blocks, levels) : byDagre(blocks, arcs);
}

/** Each block's longest distance from a block with no parents, in the order in which they are reached. */
function levelsOf(blocks: Block[], arcs: Arc[]) {
  const nodes = new Map(blocks.map(({ id }) => [id, { id, level: 0, parentsLeft: 0, children: [] as string[] }]));
  for (const { source, target } of arcs) {
    nodes.get(source)!.children.push(target);
    nodes.get(target)!.parentsLeft++;
  }
  const reached = [...nodes.values()].filter((node) => !node.parentsLeft);
  for (const node of reached) {
    for (const id of node.children) {
      const child = nodes.get(id)!;
      child.level = Math.max(child.level, node.level + 1);
      if (--child.parentsLeft === 0) reached.push(child);
    }
  }
  return new Map([...reached, ...nodes.values()].map((node) => [node.id, node.level]));
}

function byLevel(blocks: Block[], levels: Map<string, number>): Positions {
  const heights = new Map(blocks.map((block) => [block.id, heightOf(block)]));
  const columnHeights: number[] = [];
  const positions: Positions = new Map();
  for (const [id, level] of levels) {
    const y = columnHeights[level] ?? 0;
    positions.set(id, { x: level * (BLOCK_WIDTH + COLUMN_GAP), y });
    columnHeights[level] = y + heights.get(id)! + ROW_GAP;
  }
  for (const [id, position] of positions) position.y -= columnHeights[levels.get(id)!] / 2;
  return positions;
}

function byDagre(blocks: Block[], arcs: Arc[]): Positions {
  if (!blocks.length) return new Map();
  // dagre keeps nodes in plain objects, where a label such as "constructor" is not safe.
  const keys = new Map(blocks.map((block, index) => [block.id, `n${index}`]));
  const graph = new Graph();
  graph.setGraph({ rankdir: "LR", ranksep: COLUMN_GAP, nodesep: ROW_GAP });
  for (const block of blocks) graph.setNode(keys.get(block.id)!, { width: BLOCK_WIDTH, height: heightOf(block) });
  // Given arcs last first, dagre puts the first arc's child on top, as the first port is.
  for (const arc of arcs.toReversed()) graph.setEdge(keys.get(arc.source)!, keys.get(arc.target)!, {});
  dagre(graph);
  return new Map(
    blocks.map((block) => {
      const centre = graph.node(keys.get(block.id)!);
      return [block.id, { x: centre.x - BLOCK_WIDTH / 2, y: centre.y - heightOf(block) / 2 }];
    }),
  );
}
