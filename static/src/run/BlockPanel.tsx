import { useEffect, useMemo, useRef, useState } from "react";
import { BlockIcon, Icon } from "../shared/Icon";
import { StateBadge } from "../shared/StateBadge";
import { Tabs } from "../shared/Tabs";
import { setParams, useParam } from "./address";
import { BlockActions } from "./BlockActions";
import { DataView } from "./DataView";
import { ApprovalForm, asksApproval, Decisions, isUnsettled, Rounds, unsettledText } from "./flow";
import { counted, took } from "./format";
import { CacheTab, LogTab, ParamsTab } from "./panelTabs";
import { FailureNote, Nothing, openLink, ProgressNote, Reason, StudyLink, TaskLink } from "./parts";
import { useBlock, useConnection, useOverview, useStore } from "./store";
import type { Block, Details } from "./types";
import { useDetails } from "./useDetails";

const TABS = [
  { id: "output", label: "Output" },
  { id: "input", label: "Input" },
  { id: "log", label: "Log" },
  { id: "params", label: "Parameters" },
  { id: "cache", label: "Cache" },
];

const NO_OUTPUT = new Map([
  ["failed", "The block failed, so it has no output."],
  ["skipped", "The block was skipped, by a person or because no branch brought it anything."],
  ["cancelled", "The block was cancelled before it had an output."],
]);

export function BlockPanel({ block }: { block: Block }) {
  const { label, type, title } = block;
  const store = useStore();
  const view = useBlock(label);
  const asked = useParam("tab");
  const [firstTab] = useState(view.error?.line ? "params" : view.state === "failed" ? "log" : asksApproval(block, view) ? "input" : "output");
  const tab = TABS.find(({ id }) => id === asked)?.id ?? firstTab;
  const [isWide, setWide] = useState(false);
  const panel = useRef<HTMLElement>(null);
  const link = openLink(view);

  useOverview();
  const parents = useMemo(() => store.graph.arcs.filter((arc) => arc.target === label).map((arc) => arc.source), [store, label]);
  const finishedParents = parents.filter((parent) => store.blocks.get(parent)!.state === "finished").length;
  const isReachable = useConnection() === "open";
  const version = [view.state, view.phase, view.attempts, view.ended_at, finishedParents, store.reconnections, view.reason, view.progress?.rounds, tab === "log" && view.log_length].join();
  const { details, error, reload } = useDetails(store.id, label, version);

  const [opener] = useState(() => document.activeElement as HTMLElement | null);
  useEffect(() => panel.current!.focus({ preventScroll: true }), []);
  function close() {
    setParams({ block: null, tab: null });
    opener?.focus({ preventScroll: true });
  }

  function content(details: Details) {
    if (tab === "log") return <LogTab details={details} view={view} />;
    if (tab === "params") return <ParamsTab details={details} view={view} />;
    if (tab === "cache") return <CacheTab details={details} label={label} onCleared={reload} />;
    const values = tab === "input" ? details.inputs : details.outputs;
    if (values.length) return <DataView key={tab} runId={store.id} label={label} kind={tab === "input" ? "input" : "port"} values={values} version={store.reconnections} />;
    if (tab === "input") return <Nothing icon="inbox">No block before this one has brought it anything yet.</Nothing>;
    return <Nothing icon="table">{NO_OUTPUT.get(view.state) ?? "The output appears here when the block finishes."}</Nothing>;
  }

  const facts = [title, view.cached ? "cached" : took(view), view.attempts > 1 && counted(view.attempts, "attempt")];
  return (
    <aside
      ref={panel}
      className={isWide ? "run-panel wide" : "run-panel"}
      aria-label={`Block ${label}`}
      tabIndex={-1}
      onKeyDown={(event) => event.key === "Escape" && !document.querySelector("dialog[open], .menu:popover-open") && close()}
    >
      <header>
        <span className="block-symbol" data-type={type}>
          <BlockIcon type={type} />
        </span>
        <div className="grow">
          <h2 className="truncate" title={label}>
            {label}
          </h2>
          <div className="muted small truncate">{facts.filter(Boolean).join(" · ")}</div>
        </div>
        <StateBadge state={view.state} />
        <button type="button" className="button small ghost icon-only" aria-label="Widen the panel" title="Widen the panel" aria-pressed={isWide} onClick={() => setWide(!isWide)}>
          <Icon name="maximize-2" />
        </button>
        <button type="button" className="button small ghost icon-only" aria-label="Close the panel" title="Close the panel" onClick={close}>
          <Icon name="x" />
        </button>
      </header>
      <div className="run-status stack tight">
        <BlockActions label={label} view={view} />
        {asksApproval(block, view) ? (
          details && <ApprovalForm label={label} details={details} />
        ) : (
          view.reason && (
            <div className="callout warning">
              <p>
                <Reason block={block} view={view} />
              </p>
            </div>
          )
        )}
        {isUnsettled(view) && <p className="callout warning">It {unsettledText(view)}</p>}
        {view.error && tab !== "log" && <FailureNote error={view.error} />}
        {view.progress && <ProgressNote view={view} label={label} />}
        <StudyLink view={view} label={label} />
        {details && <Rounds details={details} />}
        {details && <Decisions details={details} />}
        {link && <TaskLink view={view} label={label} />}
        {error && isReachable && (
          <div className="callout error" role="alert">
            <p className="grow">{error}</p>
            <button type="button" className="button small" onClick={reload}>
              Try again
            </button>
          </div>
        )}
      </div>
      <Tabs label="Block details" tabs={TABS} selected={tab} onSelect={(id) => setParams({ tab: id })}>
        {details ? content(details) : !error && <p className="run-scroll muted">Loading…</p>}
      </Tabs>
    </aside>
  );
}
