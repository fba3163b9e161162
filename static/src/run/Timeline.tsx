import { memo, useMemo, useState } from "react";
import { type Column, DataTable } from "../shared/DataTable";
import { BlockIcon } from "../shared/Icon";
import { StateBadge, stateLabel } from "../shared/StateBadge";
import { setParams } from "./address";
import { counted, duration, routeOf, took } from "./format";
import { useClock, useOverview, useStore } from "./store";
import type { Attempt, Block, BlockView } from "./types";
import { useFetched } from "./useFetched";

type Ended = Omit<Attempt, "log"> & { label: string };

function Bar({ view, earlier = [], start, end }: { view: BlockView; earlier?: Ended[]; start: number; end: number }) {
  if (!view.started_at && !earlier.length) return <span className="muted small truncate">{view.reason}</span>;
  const share = (time: number) => `${(100 * Math.min(Math.max(time, 0), end - start)) / (end - start)}%`;
  const spans = earlier.filter((each) => each.started_at !== view.started_at).map(({ number, result, error, ...times }) => ({ ...times, state: result === "lost" ? "failed" : result, text: `Attempt ${number} ${result}${error ? `: ${error.message}` : ""}` })).reverse();
  const latest = view.started_at ? [{ ...view, started_at: view.started_at, text: `${view.attempts > 1 ? `Attempt ${view.attempts} began` : "Began"} after ${duration(view.started_at - start)}` }] : [];
  const all = [...spans, ...latest];
  return (
    <span className="timeline-track" role="img" aria-label={all.map(({ text }) => text).join("; ")}>
      {all.map(({ state, text, started_at, ended_at }, index) => (
        <span key={index} title={text} data-state={state} style={{ left: share(started_at - start), width: share((ended_at ?? end) - started_at) }} />
      ))}
    </span>
  );
}

/** The attempts that gave no output, by block. A block's view holds only its latest attempt. */
function useEarlierAttempts() {
  const store = useStore();
  const tried = [...store.blocks.values()].filter((view) => view.attempts > 1 || (view.attempts && !view.started_at));
  const version = tried.reduce((sum, view) => sum + view.attempts, 0);
  const { data } = useFetched<{ results: Ended[] }>(version ? routeOf(store.id, "attempts", { finished: "false", limit: "1000" }) : null, version, 500);
  return useMemo(() => Map.groupBy(data?.results ?? [], (attempt) => attempt.label), [data]);
}

export const Timeline = memo(function Timeline() {
  const store = useStore();
  const [search, setSearch] = useState("");
  useOverview();
  const earlier = useEarlierAttempts();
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
    { key: "Attempts", width: 84, value: (block) => viewOf(block).attempts },
    { key: "span", label: `From the start to ${duration(end - store.startedAt)}`, render: (block) => <Bar view={viewOf(block)} earlier={earlier.get(block.label)} start={store.startedAt} end={end} /> },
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
        onRowClick={(block) => setParams({ block: block.label, tab: viewOf(block).attempts > 1 ? "log" : null })}
      />
    </div>
  );
});
