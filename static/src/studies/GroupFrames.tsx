import { type Node, ViewportPortal } from "@xyflow/react";
import { BLOCK_WIDTH, blockHeight } from "../shared/graph/size";
import { Icon } from "../shared/Icon";
import "./groups.css";

const MARGIN = 14;
const HEADING = 22;

/** A labelled frame around the conditions of each experimental group, whose nodes have `data.group`. */
export function GroupFrames({ nodes }: { nodes: Node[] }) {
  const groups = Map.groupBy(nodes.filter(({ data }) => data.group), ({ data }) => data.group as string);
  const frames = [...groups].map(([name, members]) => {
    const [xs, ys] = [members.map(({ position }) => position.x), members.map(({ position }) => position.y)];
    const [left, top] = [Math.min(...xs) - MARGIN, Math.min(...ys) - MARGIN - HEADING];
    const bottom = Math.max(...members.map(({ position, height, measured }) => position.y + (height ?? measured?.height ?? blockHeight())));
    const size = { width: Math.max(...xs) + BLOCK_WIDTH + MARGIN - left, height: bottom + MARGIN - top };
    return (
      <div key={name} className="group-frame" style={{ left, top, ...size }}>
        <Icon name="flask-conical" />
        <strong className="truncate">{name}</strong>
        {members.length} {members.length === 1 ? "condition" : "conditions"}
      </div>
    );
  });
  return <ViewportPortal>{frames}</ViewportPortal>;
}
