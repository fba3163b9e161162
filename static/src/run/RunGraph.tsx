import { Background, Controls, type NodeProps, Panel, ReactFlow, ReactFlowProvider, useReactFlow, type Viewport } from "@xyflow/react";
import { type KeyboardEvent, memo, useEffect, useMemo, useRef, useState } from "react";
import { addressOf, type Product } from "../products/types";
import { BlockCard, type BlockNode } from "../shared/graph/BlockCard";
import { ProductPill } from "../shared/graph/products";
import { GroupFrames } from "../studies/GroupFrames";
import { openBlock, useParam } from "./address";
import { type Box, draw, partIn } from "./drawing";
import { counted, routeOf, took } from "./format";
import { useBlock, useStore, useSummary } from "./store";
import type { Block, BlockView } from "./types";
import { useFetched } from "./useFetched";

const DRAWN_WHOLE = 200; // blocks; a larger graph is drawn only around the viewport
const TILE = 400; // how far the viewport moves before that part is chosen again
const READABLE_ZOOM = 0.6;

function detailOf(view: BlockView) {
  const isCollecting = view.progress?.answers_collected !== undefined; // then the card counts the answers
  if (view.reason && !isCollecting) return view.reason.replaceAll("`", "");
  if (view.state === "finished") return view.cached ? "cached" : view.rows === null ? took(view) : counted(view.rows, "row");
  if (view.error?.line) return `line ${view.error.line}`;
  return view.attempts > 1 && !view.progress ? `attempt ${view.attempts}` : undefined;
}

const LiveCard = memo(function LiveCard(props: NodeProps) {
  const { label, type, title, ports } = props.data.block as Block;
  const view = useBlock(label);
  const selected = useParam("block") === label;
  const data = {
    type,
    label,
    subtitle: title,
    outputs: ports,
    state: view.state,
    detail: detailOf(view),
    problem: view.error?.message,
    progress: view.state === "finished" ? undefined : (view.progress ?? undefined),
  };
  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    openBlock(label);
  }
  return (
    <div
      className={selected ? "run-card selected" : "run-card"}
      role="button"
      tabIndex={0}
      title={view.reason ?? undefined}
      aria-expanded={selected}
      onKeyDown={onKeyDown}
    >
      <BlockCard {...(props as NodeProps<BlockNode>)} data={data} />
    </div>
  );
});

const nodeTypes = { block: LiveCard, product: ProductPill, note: ({ data }: NodeProps) => <div className="run-note">{data.text as string}</div> };

/** Other workflows' producers. A consumer's reason changes whenever they hold it up in another way. */
function useOutsiders() {
  const store = useStore();
  const consumers = useMemo(() => store.graph.blocks.filter((block) => block.requires.length), [store]);
  const version = useSummary(() => [...new Set(consumers.map(({ label }) => `${store.blocks.get(label)!.state} ${store.blocks.get(label)!.reason}`))].join());
  const { data } = useFetched<Pick<Product, "name" | "producers">[]>(consumers.length ? routeOf(store.id, "products") : null, version, 500);
  const text = JSON.stringify(data);
  return useMemo(() => data && new Map(data.map(({ name, producers }) => [name, producers.map((each) => ({ name: each.name, state: each.state, href: addressOf(each) }))])), [text]);
}

function Canvas() {
  const { graph, productsUrl } = useStore();
  const outsiders = useOutsiders();
  const flow = useReactFlow();
  const frame = useRef<HTMLDivElement>(null);
  const drawing = useMemo(() => draw(graph, outsiders, productsUrl), [graph, outsiders, productsUrl]);
  const isLarge = drawing.nodes.length > DRAWN_WHOLE;
  const [tiles, setTiles] = useState("0 0 0 0");
  const shown = useMemo(() => {
    const [left, top, right, bottom] = tiles.split(" ").map((tile) => Number(tile) * TILE);
    return isLarge ? partIn(drawing, { x: left, y: top, width: right - left, height: bottom - top }) : drawing;
  }, [drawing, isLarge, tiles]);
  const label = useParam("block");
  const selected = useMemo(() => drawing.byId.get(String(graph.blocks.findIndex((block) => block.label === label))), [drawing, graph, label]);
  const [isReady, setReady] = useState(false);
  const userMoved = useRef(false);

  function areaOf({ x, y, zoom }: Viewport) {
    const { clientWidth, clientHeight } = frame.current!;
    return [-x / zoom, -y / zoom, (clientWidth - x) / zoom, (clientHeight - y) / zoom];
  }

  function follow(viewport: Viewport) {
    if (isLarge && frame.current) setTiles(areaOf(viewport).map((edge, side) => (side < 2 ? Math.floor : Math.ceil)(edge / TILE)).join(" "));
  }

  function centre({ position, width, height }: Box, zoom: number, across = 0.5) {
    const { clientWidth, clientHeight } = frame.current!;
    flow.setViewport({ x: clientWidth * across - (position.x + width / 2) * zoom, y: clientHeight / 2 - (position.y + height / 2) * zoom, zoom });
  }

  function reveal(node: Box | undefined) {
    const [left, top, right, bottom] = areaOf(flow.getViewport());
    if (!node) return;
    const { x, y } = node.position;
    if (x < left || y < top || x + node.width > right || y + node.height > bottom) centre(node, flow.getZoom());
  }

  /** The whole graph, where it stays readable or nothing is open; else the open block, or the first. */
  function fit() {
    const { clientWidth, clientHeight } = frame.current!;
    const first = drawing.byId.get("0")!;
    if (isLarge) return centre(selected ?? first, 0.8, selected ? 0.5 : 0.2);
    const start = (axis: "x" | "y") => Math.min(...drawing.nodes.map((node) => node.position[axis]));
    const [x, y] = [start("x"), start("y")];
    const width = Math.max(...drawing.nodes.map((node) => node.position.x + node.width)) - x;
    const height = Math.max(...drawing.nodes.map((node) => node.position.y + node.height)) - y;
    const zoom = Math.min(1, (clientWidth - 64) / width, (clientHeight - 64) / height);
    if (selected && zoom < READABLE_ZOOM) centre(selected, 0.75);
    else if (zoom < 0.2) centre(first, READABLE_ZOOM, 0.2);
    else centre({ ...first, position: { x, y }, width, height }, zoom);
  }

  // Banners and the panel change the room that the graph has. Once someone has moved it, it stays where they put it.
  useEffect(() => {
    if (!isReady) return;
    const observer = new ResizeObserver(() => {
      if (!frame.current?.clientWidth) return;
      if (userMoved.current) reveal(selected);
      else fit();
      follow(flow.getViewport());
    });
    observer.observe(frame.current!);
    return () => observer.disconnect();
  }, [isReady, selected, drawing]);

  return (
    <div className="run-graph" ref={frame} onFocus={({ target }) => target.matches(".run-card:focus-visible") && reveal(drawing.byId.get(target.parentElement!.dataset.id!))}>
      <ReactFlow
        nodes={shown.nodes}
        edges={shown.edges}
        nodeTypes={nodeTypes}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        disableKeyboardA11y
        deleteKeyCode={null}
        zoomOnDoubleClick={false}
        minZoom={isLarge ? 0.3 : 0.1}
        onInit={() => setReady(true)}
        onMove={(event, viewport) => {
          userMoved.current ||= Boolean(event);
          follow(viewport);
        }}
        onNodeClick={(_, node) => node.type === "block" && openBlock((node.data.block as Block).label)}
      >
        <Background gap={20} />
        <GroupFrames nodes={drawing.nodes} />
        <Controls showInteractive={false} showFitView={!isLarge} onZoomIn={() => (userMoved.current = true)} onZoomOut={() => (userMoved.current = true)} />
        {isLarge && (
          <Panel position="top-right" className="badge">
            {counted(graph.blocks.length, "block")}: search them in the timeline
          </Panel>
        )}
      </ReactFlow>
    </div>
  );
}

export const RunGraph = memo(() => (
  <ReactFlowProvider>
    <Canvas />
  </ReactFlowProvider>
));
