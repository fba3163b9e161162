/** What is in view, for commands that run outside React. */
import type { ReactFlowInstance } from "@xyflow/react";
import { BLOCK_WIDTH, blockHeight } from "../../shared/graph/size";
import type { Point } from "../drawing";

export const view = { flow: null as ReactFlowInstance | null, pointer: null as { x: number; y: number } | null };
export const FIT = { maxZoom: 1, padding: "40px" } as const;

const element = () => document.getElementById("canvas")!;
export const focusCanvas = () => element().focus();
/** Waits for React Flow to have drawn and measured the latest change. */
const onceDrawn = (work: () => void) => requestAnimationFrame(() => requestAnimationFrame(work));
export const fitAll = () => onceDrawn(() => view.flow?.fitView({ ...FIT, duration: 200 }));

/** The position that centres a block on a point of the screen, by default the middle of the canvas. */
export function placeAt(point?: { x: number; y: number } | null): Point {
  const box = element().getBoundingClientRect();
  const { x, y } = view.flow!.screenToFlowPosition(point ?? { x: box.x + box.width / 2, y: box.y + box.height / 2 });
  return [Math.round(x - BLOCK_WIDTH / 2), Math.round(y - blockHeight() / 2)];
}

/** Pans just enough to show a block at this position. */
export function reveal([x, y]: Point) {
  onceDrawn(() => {
    const flow = view.flow!;
    const box = element().getBoundingClientRect();
    const start = flow.flowToScreenPosition({ x: x - 24, y: y - 60 });
    const end = flow.flowToScreenPosition({ x: x + BLOCK_WIDTH + 40, y: y + blockHeight(3) });
    const dx = Math.max(0, box.left - start.x) || Math.min(0, box.right - end.x);
    const dy = Math.max(0, box.top - start.y) || Math.min(0, box.bottom - end.y);
    const now = flow.getViewport();
    if (dx || dy) void flow.setViewport({ ...now, x: now.x + dx, y: now.y + dy }, { duration: 150 });
  });
}
