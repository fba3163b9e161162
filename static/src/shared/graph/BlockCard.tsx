import { Handle, type Node, type NodeProps, Position, useUpdateNodeInternals } from "@xyflow/react";
import { memo, useEffect, useRef } from "react";
import { BlockIcon, Icon } from "../Icon";
import { type State, StateBadge } from "../StateBadge";
import "./graph.css";
import { BLOCK_WIDTH, blockHeight } from "./size";

export type BlockData = {
  type: string;
  label: string;
  /** Under the label; the type by default. */
  subtitle?: string;
  /** Output ports, which are also the handles' ids. One port is drawn without its name. */
  outputs?: string[];
  state?: State;
  /** On the bottom line, beside the state: "cached", "1.2 s", a summary of the parameters. */
  detail?: string;
  problem?: string;
  /** A badge on the top edge. */
  mark?: { text: string; tone: string };
  progress?: { done: number; total: number };
};
export type BlockNode = Node<BlockData, "block">;

export const BlockCard = memo(function BlockCard({ id, data, isConnectable }: NodeProps<BlockNode>) {
  const { type, label, subtitle = type, outputs = ["default"], state, problem, progress } = data;
  const detail = data.detail ?? (progress && `${progress.done.toLocaleString()} / ${progress.total.toLocaleString()}`);
  const output = (port: string) => <Handle key={port} id={port} type="source" position={Position.Right} isConnectable={isConnectable} />;

  // React Flow measures handles again only when a card changes size, which renaming a port does not do.
  const measureHandles = useUpdateNodeInternals();
  const ports = JSON.stringify(outputs);
  const measuredPorts = useRef(ports);
  useEffect(() => {
    if (measuredPorts.current !== ports) measureHandles(id);
    measuredPorts.current = ports;
  }, [id, ports, measureHandles]);

  return (
    <div className={problem ? "block-card has-problem" : "block-card"} data-state={state} style={{ width: BLOCK_WIDTH, height: blockHeight(outputs.length) }}>
      <Handle type="target" position={Position.Left} isConnectable={isConnectable} />
      {data.mark && <span className={`badge block-mark ${data.mark.tone}`}>{data.mark.text}</span>}
      <div className="block-head">
        <span className="block-symbol" data-type={type}>
          <BlockIcon type={type} />
        </span>
        <div className="grow">
          <div className="block-label truncate" title={label}>
            {label}
          </div>
          <div className="muted small truncate">{subtitle}</div>
        </div>
        {problem && <Icon name="triangle-alert" label={problem} />}
      </div>
      {(state || detail) && (
        <div className="block-foot">
          {state && <StateBadge state={state} />}
          <span className="muted small truncate">{detail}</span>
        </div>
      )}
      {progress && <progress value={progress.done} max={progress.total || 1} aria-label={`Progress of ${label}`} />}
      {outputs.length === 1 && output(outputs[0])}
      {outputs.length > 1 && (
        <div className="block-ports">
          {outputs.map((port) => (
            <div key={port} className="block-port">
              <span className="truncate">{port}</span>
              {output(port)}
            </div>
          ))}
        </div>
      )}
    </div>
  );
});

export const nodeTypes = { block: BlockCard };
