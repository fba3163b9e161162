import { memo, type ReactNode, useMemo } from "react";
import { Icon } from "../shared/Icon";
import { openBlock, setParams, useParam } from "./address";
import { Download } from "./Download";
import { asksApproval, isUnsettled, unsettledText } from "./flow";
import { counted } from "./format";
import { MoneyBanners, OUT_OF_BUDGET } from "./Money";
import { invitation, openLink, Reason, StudyLink, TaskLink } from "./parts";
import { useOverview, useStore } from "./store";
import type { Block, BlockView } from "./types";

const MOST_BANNERS = 3;
const MOST_RESULTS = 6;

function Banner({ tone, icon, children }: { tone: string; icon: string; children: ReactNode }) {
  return (
    <div className={`run-banner ${tone}`}>
      <Icon name={icon} />
      {children}
    </div>
  );
}

const BlockButton = ({ label }: { label: string }) => (
  <button type="button" className="run-block-name truncate" onClick={() => openBlock(label)}>
    {label}
  </button>
);

const More = ({ count }: { count: number }) =>
  count > 0 && (
    <button type="button" className="button small" onClick={() => setParams({ view: "timeline" })}>
      {count.toLocaleString()} more in the timeline
    </button>
  );

/** What the researcher needs next: a link to share, an error to fix, or results to take. */
export const Banners = memo(function Banners() {
  const store = useStore();
  const opened = useParam("block");
  useOverview();
  const { blocks, arcs } = store.graph;
  const sources = useMemo(() => new Set(arcs.map((arc) => arc.source)), [arcs]);
  const viewOf = ({ label }: Block) => store.blocks.get(label)!;
  const where = (test: (view: BlockView) => unknown) => blocks.filter((block) => test(viewOf(block)));

  const asking = where(invitation).filter(({ label }) => label !== opened);
  const failed = where((view) => view.state === "failed").filter(({ label }) => label !== opened);
  const approvals = blocks.filter((block) => asksApproval(block, viewOf(block)) && block.label !== opened);
  const waiting = where((view) => view.reason && !view.reason.startsWith(OUT_OF_BUDGET) && !invitation(view)).filter((block) => block.label !== opened && !asksApproval(block, viewOf(block)));
  const held = [...Map.groupBy(waiting, (block) => viewOf(block).reason).values()];
  const short = where((view) => view.state === "finished" && view.progress?.answers_missing);
  // Labels are what most studies are run for, also where a chart comes after them.
  const isResult = ({ label, type }: Block) => type === "aggregate" || !sources.has(label);
  const results = store.run.state === "finished" ? where((view) => view.state === "finished").filter(isResult) : [];

  return (
    <section className="run-banners" aria-label="What needs your attention">
      {store.isLive && <MoneyBanners />}
      {approvals.slice(0, MOST_BANNERS).map((block, index) => (
        <Banner key={block.label} tone="accent" icon="user-check">
          <BlockButton label={block.label} />
          <p className="grow">{viewOf(block).reason}</p>
          {index === MOST_BANNERS - 1 && <More count={approvals.length - MOST_BANNERS} />}
          <button type="button" className="button primary" aria-label={`Review ${block.label}`} onClick={() => openBlock(block.label)}>
            <Icon name="eye" />
            Review
          </button>
        </Banner>
      ))}
      {asking.map((block) => (
        <Banner key={block.label} tone="accent" icon="users">
          <p className="run-ask">
            <BlockButton label={block.label} /> has {viewOf(block).progress!.done.toLocaleString()} of {counted(viewOf(block).progress!.total, "answer")}. {invitation(viewOf(block))}
          </p>
          {openLink(viewOf(block)) && <TaskLink view={viewOf(block)} label={block.label} />}
          <StudyLink view={viewOf(block)} label={block.label} />
        </Banner>
      ))}
      {failed.slice(0, MOST_BANNERS).map((block, index) => (
        <Banner key={block.label} tone="error" icon="circle-x">
          <BlockButton label={block.label} />
          <p className="grow truncate">
            failed{viewOf(block).error?.line ? ` on line ${viewOf(block).error!.line}` : ""}: {viewOf(block).error?.message}
          </p>
          {index === MOST_BANNERS - 1 && <More count={failed.length - MOST_BANNERS} />}
        </Banner>
      ))}
      {held.slice(0, MOST_BANNERS).map(([block, ...alike]) => (
        <Banner key={block.label} tone="warning" icon="clock">
          <BlockButton label={block.label} />
          {alike.length > 0 && <span className="muted">and {alike.length.toLocaleString()} more</span>}
          <p className="grow run-reason">
            <Reason block={block} view={viewOf(block)} />
          </p>
        </Banner>
      ))}
      {where(isUnsettled).slice(0, MOST_BANNERS).map((block) => (
        <Banner key={block.label} tone="warning" icon="triangle-alert">
          <BlockButton label={block.label} />
          <p className="grow">{unsettledText(viewOf(block))}</p>
        </Banner>
      ))}
      {short.slice(0, MOST_BANNERS).map((block) => (
        <Banner key={block.label} tone="warning" icon="triangle-alert">
          <BlockButton label={block.label} />
          <p className="grow">finished with {counted(viewOf(block).progress!.answers_missing!, "answer")} missing.</p>
        </Banner>
      ))}
      {results.length > 0 && (
        <Banner tone="success" icon="circle-check">
          <h2>{store.isLive ? "Results" : "Rehearsal results"}</h2>
          {results.slice(0, MOST_RESULTS).map((block) => (
            <div key={block.label} className="run-result">
              <BlockButton label={block.label} />
              {viewOf(block).rows !== null && <span className="muted small">{counted(viewOf(block).rows!, "row")}</span>}
              {block.ports.length === 1 && viewOf(block).rows !== null ? (
                <Download runId={store.id} query={{ label: block.label }} isTable primary />
              ) : (
                <button type="button" className="button small" aria-label={`View ${block.label}`} onClick={() => openBlock(block.label)}>
                  <Icon name="eye" />
                  View
                </button>
              )}
            </div>
          ))}
          <More count={results.length - MOST_RESULTS} />
        </Banner>
      )}
    </section>
  );
});
