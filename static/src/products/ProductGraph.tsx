import { Background, Controls, type Edge, Handle, type Node, type NodeProps, Position, ReactFlow } from "@xyflow/react";
import { useMemo } from "react";
import "../shared/graph/graph.css";
import { layout } from "../shared/graph/layout";
import { PILL, ProductPill } from "../shared/graph/products";
import { BLOCK_WIDTH } from "../shared/graph/size";
import { mostTelling, PartyState, Retry, standingOf } from "./parts";
import { addressOf, type Party, type Product } from "./types";

const MOST_PARTIES = 12; // on each side of a product
const PARTY_HEIGHT = 62;

function PartyCard({ data: { party, produces } }: NodeProps<Node<{ party: Party; produces: boolean }>>) {
  return (
    <div className="block-card party-card" data-state={party.state} role="group" aria-label={party.name} title={party.reason || undefined}>
      <Handle type="target" position={Position.Left} isConnectable={false} />
      <a className="truncate" href={addressOf(party)}>
        {party.name}
      </a>
      <div className="row spread">
        <PartyState party={party} />
        {produces && <Retry party={party} />}
      </div>
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </div>
  );
}

const nodeTypes = { party: PartyCard, product: ProductPill };

export const fitsOnMap = (products: Product[]) => products.length <= 30 && products.every((each) => Math.max(each.producers.length, each.consumers.length) <= MOST_PARTIES);

function draw(products: Product[]) {
  const nodes: Omit<Node, "position">[] = [];
  const edges: Edge[] = [];
  const cards = new Map<string, Omit<Node, "position">>();
  products.forEach((product, index) => {
    const id = `product${index}`;
    const [state, note] = standingOf(product);
    nodes.push({ id, type: "product", width: BLOCK_WIDTH, height: PILL.height, data: { name: product.name, icon: "package", state, note } });
    for (const produces of [true, false]) {
      for (const party of mostTelling(produces ? product.producers : product.consumers, MOST_PARTIES)) {
        const key = `${party.workflow} ${party.name}`;
        if (!cards.has(key)) cards.set(key, { id: `party${cards.size}`, type: "party", width: BLOCK_WIDTH, height: PARTY_HEIGHT, data: { party } });
        const card = cards.get(key)!;
        card.data.produces ||= produces;
        const ends = produces ? { source: card.id, target: id } : { source: id, target: card.id };
        const flows = produces ? party.state === "finished" || party.state === "skipped" : product.available;
        edges.push({ id: `arc${edges.length}`, ...ends, className: flows ? "flows" : "product-arc", ariaLabel: `${party.name} ${produces ? "produces" : "requires"} ${product.name}` });
      }
    }
  });
  nodes.push(...cards.values());
  const positions = layout(nodes, edges);
  // Given their sizes as measured, nodes keep their handles, and so their arcs, from one update to the next.
  return { nodes: nodes.map((node) => ({ ...node, position: positions.get(node.id)!, measured: { width: node.width, height: node.height } })), edges };
}

export function ProductGraph({ products }: { products: Product[] }) {
  const { nodes, edges } = useMemo(() => draw(products), [products]);
  return (
    <div className="product-graph">
      <ReactFlow
        key={`${nodes.length} ${edges.length}`}
        nodes={nodes}
        edges={edges}
        nodeTypes={nodeTypes}
        fitView
        fitViewOptions={{ maxZoom: 1, padding: "20px" }}
        minZoom={0.1}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        disableKeyboardA11y
      >
        <Background gap={20} />
        <Controls showInteractive={false} />
      </ReactFlow>
    </div>
  );
}
