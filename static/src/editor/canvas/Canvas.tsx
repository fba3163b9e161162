import { Background, Controls, type Edge, MiniMap, type Node, Panel, ReactFlow, type ReactFlowProps, SelectionMode } from "@xyflow/react";
import { type DragEvent, useEffect, useState } from "react";
import { BLOCK_WIDTH } from "../../shared/graph/size";
import { Icon } from "../../shared/Icon";
import { GroupFrames } from "../../studies/GroupFrames";
import { addBlock, addNote, canConnect, connect, focusPanel, tidy } from "../actions";
import { arcsOf, move, type Point } from "../drawing";
import { groupChange, toggleGroup } from "../groups";
import { IconButton } from "../IconButton";
import { openPalette } from "../keys";
import { blockTypes, counted, page } from "../page";
import { edit, redo, selectedBlock, set, state, subscribe, undo, useEditor } from "../store";
import { edgesNow, nodesNow } from "./elements";
import { LevelsNote } from "./LevelsNote";
import { edgeTypes, nodeTypes } from "./parts";
import { FIT, focusCanvas, placeAt, reveal, view } from "./view";

export const DRAGGED_TYPE = "application/x-crowdhub-block-type";
const READABLE_ZOOM = 0.25;
const MANY_NODES = 150;
const MANY_DRAGGED = 40;

const mark = (name: string, on: boolean) => document.getElementById("canvas")!.toggleAttribute(name, on);

function applySelection(changes: Iterable<{ type: string; id: string; selected?: boolean }>) {
  const picks = [...changes].filter((change) => change.type === "select");
  if (!picks.length) return;
  const selected = new Set(state.selected);
  for (const pick of picks) selected[pick.selected ? "add" : "delete"](pick.id);
  const follows = state.inspected && selected.size === 1 && ![...selected][0].startsWith("arc:");
  set({ selected, inspected: follows ? [...selected][0] : null });
}

function keepPositions(nodes: Node[]) {
  mark("data-heavy-drag", false);
  const places = new Map(nodes.map(({ id, position }) => [id, [position.x, position.y] as Point]));
  edit(move(state.drawing, (id) => places.get(id)));
}

// Outside the component, so that a drag gives React Flow nothing new but the nodes.
const SETTINGS: ReactFlowProps = {
  nodeTypes,
  edgeTypes,
  fitView: page.draft.drawing.blocks.length > 0,
  fitViewOptions: FIT,
  minZoom: 0.05,
  connectionRadius: 30,
  nodeDragThreshold: 3,
  zoomOnDoubleClick: false,
  connectOnClick: false,
  elevateNodesOnSelect: false,
  selectionMode: SelectionMode.Partial,
  multiSelectionKeyCode: ["Control", "Meta", "Shift"],
  nodesDraggable: page.canEdit,
  nodesConnectable: page.canEdit,
  // The canvas is one stop for Tab, and keys.ts does the rest.
  deleteKeyCode: null,
  nodesFocusable: false,
  edgesFocusable: false,
  disableKeyboardA11y: true,
  attributionPosition: "top-right",
  onInit: (flow) => (view.flow = flow),
  onMove: (_, { zoom }) => mark("data-far", zoom < READABLE_ZOOM),
  onEdgesChange: applySelection,
  onNodeDragStart: (_event, _node, nodes) => mark("data-heavy-drag", nodes.length > MANY_DRAGGED),
  onNodeDragStop: (_event, _node, nodes) => keepPositions(nodes),
  onNodeClick(event, { id, position, type }) {
    if (type === "product" || event.ctrlKey || event.metaKey || event.shiftKey) return;
    set({ selected: new Set([id]), inspected: id });
    reveal([position.x, position.y]);
  },
  onNodeDoubleClick: (_, { type }) => type !== "product" && focusPanel(),
  onPaneClick(event) {
    set({ inspected: null });
    if (event.detail === 2 && page.canEdit) openPalette({ at: placeAt({ x: event.clientX, y: event.clientY }) });
  },
  isValidConnection: ({ source, sourceHandle, target }) => canConnect({ source, port: sourceHandle ?? "" }, target),
  onConnect: ({ source, sourceHandle, target }) => connect({ source, port: sourceHandle ?? "" }, target),
  // A connection may also end anywhere on a block, or on the empty canvas to add one.
  onConnectEnd(event, { isValid, fromHandle }) {
    if (isValid || !fromHandle) return;
    const { clientX: x, clientY: y } = "changedTouches" in event ? event.changedTouches[0] : event;
    const under = document.elementFromPoint(x, y);
    const other = under?.closest<HTMLElement>(".react-flow__node-block")?.dataset.id;
    const own = { source: fromHandle.nodeId, port: fromHandle.id ?? "" };
    const forwards = fromHandle.type === "source";
    if (other) return forwards ? connect(own, other) : connect({ source: other, port: state.ports.get(other)?.[0] ?? "" }, own.source);
    if (!under?.closest("#canvas")) return;
    const [left, top] = placeAt({ x, y });
    openPalette(forwards ? { from: own, at: [left + BLOCK_WIDTH / 2, top] } : { before: own.source, at: [left - BLOCK_WIDTH / 2, top] });
  },
};

function drop(event: DragEvent) {
  const type = blockTypes.get(event.dataTransfer.getData(DRAGGED_TYPE));
  if (!type) return;
  event.preventDefault();
  const arcId = (event.target as Element).closest<SVGElement>(".react-flow__edge")?.dataset.id;
  const into = arcsOf(state.drawing).find((arc) => arc.id === arcId);
  addBlock(type, into ? { into } : { at: placeAt({ x: event.clientX, y: event.clientY }) });
}

function GroupButton() {
  useEditor("drawing");
  useEditor("selected");
  const change = page.canEdit && groupChange();
  return (
    change && (
      <button type="button" className="button ghost small" title="Experimental group (G)" onClick={() => (toggleGroup(), focusCanvas())}>
        <Icon name="flask-conical" />
        {change === "join" ? "Make a group" : "Leave the group"}
      </button>
    )
  );
}

function Tools() {
  const [past, future] = [useEditor("past"), useEditor("future")];
  const showsLevels = useEditor("showsLevels");
  return (
    <Panel position="top-left" className="tool-group">
      {page.canEdit && (
        <>
          <IconButton icon="undo-2" label="Undo" keys="Ctrl+Z" disabled={!past.length} onClick={undo} />
          <IconButton icon="redo-2" label="Redo" keys="Ctrl+Shift+Z" disabled={!future.length} onClick={redo} />
          <IconButton icon="network" label="Tidy the layout" keys="L" onClick={tidy} />
          <IconButton icon="sticky-note" label="Add a note" keys="N" onClick={() => ((view.pointer = null), addNote())} />
        </>
      )}
      <IconButton icon="layers" label="Show levels and the critical path" aria-pressed={showsLevels} onClick={() => set({ showsLevels: !showsLevels })} />
      <IconButton icon="search" label="Find a block" keys="F" onClick={() => set({ overlay: { kind: "find" } })} />
      <IconButton icon="keyboard" label="Keyboard shortcuts" keys="?" onClick={() => set({ overlay: { kind: "shortcuts" } })} />
      <GroupButton />
    </Panel>
  );
}

function Hints() {
  const [{ blocks, notes }, selected] = [useEditor("drawing"), useEditor("selected")];
  const block = selectedBlock();
  return (
    <>
      <p className="visually-hidden" aria-live="polite">
        {block ? `${block.label}, ${block.type}${block.after.length ? `, after ${block.after.join(" and ")}` : ""}` : `${counted(selected.size, "thing")} selected`}
      </p>
      {!blocks.length && !notes.length && (
        <div className="canvas-empty stack tight">
          <h2>An empty canvas</h2>
          {page.canEdit && (
            <>
              <p className="muted">Drag a block from the list. The first one gets the project’s items.</p>
              <button type="button" className="button primary" onClick={() => openPalette({})}>
                <Icon name="plus" />
                Add the first block
              </button>
            </>
          )}
        </div>
      )}
    </>
  );
}

const FURNITURE = (
  <>
    <Background gap={20} />
    <Tools />
    <LevelsNote />
    <Controls showInteractive={false} fitViewOptions={FIT} orientation="horizontal" />
    <MiniMap pannable zoomable width={140} height={90} ariaLabel="Map of the workflow" />
  </>
);
const HINTS = <Hints />;

export function Canvas() {
  // A drag changes only these nodes. The drawing hears of it when it ends.
  const [nodes, setNodes] = useState<Node[]>(() => nodesNow([]));
  const [edges, setEdges] = useState<Edge[]>(() => edgesNow([]));
  const [onNodesChange] = useState((): ReactFlowProps["onNodesChange"] => (changes) => {
    setNodes((current) => changes.applyTo(current));
    applySelection(changes);
  });
  useEffect(() => {
    let drawn: Partial<typeof state> = {};
    function redraw() {
      if ((["drawing", "selected", "problems", "ports", "products", "levels"] as const).every((key) => drawn[key] === state[key])) return;
      drawn = state;
      setNodes(nodesNow);
      setEdges(edgesNow);
    }
    redraw();
    return subscribe(redraw);
  }, []);
  return (
    <div
      id="canvas"
      role="application"
      aria-label="Workflow canvas. Arrow keys select blocks; the question mark lists the shortcuts."
      tabIndex={0}
      onPointerDownCapture={focusCanvas}
      onPointerMove={(event) => (view.pointer = { x: event.clientX, y: event.clientY })}
      onPointerLeave={() => (view.pointer = null)}
      onDragOver={(event) => event.dataTransfer.types.includes(DRAGGED_TYPE) && event.preventDefault()}
      onDrop={drop}
    >
      <ReactFlow {...SETTINGS} nodes={nodes} edges={edges} onNodesChange={onNodesChange} onlyRenderVisibleElements={nodes.length > MANY_NODES}>
        {FURNITURE}
        <GroupFrames nodes={nodes} />
      </ReactFlow>
      {HINTS}
    </div>
  );
}
