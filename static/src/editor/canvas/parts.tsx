import { BaseEdge, type Edge, type EdgeProps, EdgeToolbar, getBezierPath, type Node, type NodeProps, NodeResizer } from "@xyflow/react";
import { memo } from "react";
import { BlockCard } from "../../shared/graph/BlockCard";
import { ProductPill } from "../../shared/graph/products";
import { removeAll } from "../actions";
import { type Arc, type Note, noteId } from "../drawing";
import { IconButton } from "../IconButton";
import { openPalette } from "../keys";
import { page } from "../page";
import { edit, state } from "../store";

export function changeNote(id: string, change: Partial<Note>) {
  const notes = state.drawing.notes.map((note, index) => (noteId(index) === id ? { ...note, ...change } : note));
  edit({ ...state.drawing, notes }, `${id} ${Object.keys(change)}`);
}

const NoteCard = memo(function NoteCard({ id, data, selected }: NodeProps<Node<{ text: string }>>) {
  return (
    <>
      <div className="note-card">{data.text || <span className="muted">An empty note</span>}</div>
      <NodeResizer
        isVisible={selected && page.canEdit}
        minWidth={100}
        minHeight={40}
        onResizeEnd={(_, { x, y, width, height }) => changeNote(id, { position: [Math.round(x), Math.round(y)], size: [Math.round(width), Math.round(height)] })}
      />
    </>
  );
});

/** Where a block has several inputs, each arc shows its place among them. */
const ArcLine = memo(function ArcLine(props: EdgeProps<Edge<Arc>>) {
  const [path, x, y] = getBezierPath(props);
  const arc = props.data!;
  return (
    <>
      <BaseEdge path={path} />
      {arc.of > 1 && (
        <g className="arc-number" transform={`translate(${x} ${y})`}>
          <circle r={9} />
          <text dy="0.35em">{arc.index + 1}</text>
        </g>
      )}
      {props.selected && page.canEdit && state.selected.size === 1 && (
        <EdgeToolbar edgeId={arc.id} x={x} y={y - 28} isVisible className="tool-group nopan">
          <IconButton icon="plus" label="Insert a block here" onClick={() => openPalette({ into: arc })} />
          <IconButton icon="trash-2" label="Remove this arc" onClick={() => removeAll(new Set([arc.id]))} />
        </EdgeToolbar>
      )}
    </>
  );
});

export const nodeTypes = { block: BlockCard, note: NoteCard, product: ProductPill };
export const edgeTypes = { arc: ArcLine };
