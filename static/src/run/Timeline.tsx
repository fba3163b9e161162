import { memo, useState } from "react";
import { type Column, DataTable } from "../shared/DataTable";
import { BlockIcon } from "../shared/Icon";
import { StateBadge, stateLabel } from "../shared/StateBadge";
import { openBlock } from "./address";
import { counted, duration, took } from "./format";
import { useClock, useOverview, useStore } from "./store";
import type { Block, BlockView } from "./types";

function Bar({ view, start, end }: { view: BlockView; start: number; end: number }) {
  if (!view.started_at) return <span className="muted small truncate">{view.reason}</span>;
  const share = (time: number) => `${(100 * Math.min(Math.max(time, 0), end - start)) / (end - start)}%`;
  const text = `Began after ${duration(view.started_at - start)}`;
  return (
    <span className="timeline-track" role="img" aria-label={text} title={text}>
      <span data-state={view.state} style={{ left: share(view.started_at - start), width: share((view.ended_at ?? end) - view.started_at) }} />
    </span>
  );
}

export const Timeline = memo(function Timeline() {
  const store = useStore();
  const [search, setSearch] = useState("");
  useOverview();
  const now = useClock(!store.run.ended_at);
  const end = Math.max(store.run.ended_at ?? now, store.startedAt + 0.001);
  const viewOf = (block: Block) => store.blocks.get(block.label)!;
  const wanted = search.trim().toLowerCase();
  const blocks = store.graph.blocks.filter((block) => !wanted || block.label.toLowerCase().includes(wanted) || stateLabel(viewOf(block).state).toLowerCase() === wanted);

  const name = (block: Block) => (
    <>
      <BlockIcon type={block.type} />
      <span className="truncate">{block.label}</span>
    </>
  );
  const columns: Column<Block>[] = [
    { key: "label", label: "Block", width: 170, render: name },
    { key: "State", width: 122, value: (block) => viewOf(block).state, render: (block) => <StateBadge state={viewOf(block).state} /> },
    { key: "Took", width: 92, value: (block) => took(viewOf(block)), render: (block) => (viewOf(block).cached ? "cached" : took(viewOf(block))) },
    { key: "span", label: `From the start to ${duration(end - store.startedAt)}`, render: (block) => <Bar view={viewOf(block)} start={store.startedAt} end={end} /> },
  ];
  return (
    <div className="run-fill">
      <div className="run-toolbar">
        <input type="search" aria-label="Find a block by label or state" placeholder="Find by label or state" value={search} onChange={(event) => setSearch(event.target.value)} />
        <span className="muted small">{counted(blocks.length, "block")}</span>
      </div>
      <DataTable
        key={wanted}
        label="Timeline"
        columns={columns}
        rowCount={blocks.length}
        version={wanted && blocks.map((block) => block.label).join()}
        loadRows={async (offset, limit) => blocks.slice(offset, offset + limit)}
        onRowClick={(block) => openBlock(block.label)}
      />
    </div>
  );
});
