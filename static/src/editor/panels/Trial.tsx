import { useEffect, useState } from "react";
import { DataView } from "../../run/DataView";
import "../../run/data.css";
import { counted } from "../../run/format";
import { FailureNote, Nothing } from "../../run/parts";
import type { Run } from "../../run/types";
import { useDetails } from "../../run/useDetails";
import { api, errorMessage } from "../../shared/api";
import { Icon } from "../../shared/Icon";
import { StateBadge } from "../../shared/StateBadge";
import { tryBlock } from "../actions";
import { focusCanvas } from "../canvas/view";
import { type Drawing, lineage } from "../drawing";
import { Message } from "../form/context";
import { IconButton } from "../IconButton";
import { page, route } from "../page";
import { blockWith, set, state, useEditor } from "../store";

const SIZES = [5, 20, 100, 500];
const POLL_MS = 250;

type Tried = { label: string; meaning: string; items?: number; run?: Run; error?: string };

/** All that the block's output depends on. */
function meaningOf(drawing: Drawing, id: string) {
  const needed = lineage(drawing, id);
  return JSON.stringify(drawing.blocks.filter((block) => needed.has(block.id)).map((block) => ({ ...block, position: null })));
}

function useTrial(id: string, attempt: number, size: number) {
  const [tried, setTried] = useState<Tried>();
  useEffect(() => {
    const { drawing } = state;
    const asked = { label: blockWith(id)!.label, meaning: meaningOf(drawing, id) };
    let wanted = true;
    async function follow() {
      setTried(asked);
      const { run: runId, items } = await api.post<{ run: number; items: number }>(route("trials/"), { drawing, block: asked.label, size });
      while (wanted) {
        const run = await api.get<Run>(`/api/runs/${runId}/`);
        if (wanted) setTried({ ...asked, items, run });
        if (run.run.ended_at) return;
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      }
      // Nobody is watching any more. It may have ended meanwhile, which is as good.
      await api.post(`/api/runs/${runId}/cancel/`).catch(() => {});
    }
    follow().catch((error) => wanted && setTried({ ...asked, error: errorMessage(error) }));
    return () => void (wanted = false);
  }, [id, attempt, size]);
  return tried;
}

function Result({ run, label }: { run: Run; label: string }) {
  const view = run.blocks[label];
  const { details, error } = useDetails(run.id, label, view.state);
  const [culprit, failed] = Object.entries(run.blocks).find(([, block]) => block.error) ?? [];
  const log = details?.log || details?.attempts.at(-1)?.log;
  const waiting = error ?? (view.state === "skipped" ? "Skipped: no row of the sample reached it." : run.run.ended_at && details ? "Nothing came." : (view.reason ?? "Working…"));
  return (
    <div className="trial-sides">
      <section aria-label="Input">
        <h3>Input</h3>
        {details?.inputs.length ? <DataView runId={run.id} label={label} kind="input" values={details.inputs} /> : <Nothing icon="inbox">{waiting}</Nothing>}
      </section>
      <section aria-label="Output">
        <h3>Output</h3>
        {details?.outputs.length ? (
          <DataView runId={run.id} label={label} kind="port" values={details.outputs} />
        ) : failed ? (
          <div className="run-scroll stack tight" tabIndex={0}>
            {culprit !== label && <p>An earlier block, “{culprit}”, failed.</p>}
            <FailureNote error={failed.error!} />
          </div>
        ) : (
          <Nothing icon="inbox">{waiting}</Nothing>
        )}
      </section>
      {log && (
        <section aria-label="Log" className="trial-log">
          <h3>Log</h3>
          <pre className="mono small" tabIndex={0}>{log}</pre>
        </section>
      )}
    </div>
  );
}

export default function Trial({ id, attempt }: { id: string; attempt: number }) {
  const [size, setSize] = useState(20);
  const drawing = useEditor("drawing");
  const tried = useTrial(id, attempt, size);
  if (!tried) return null;
  const { run, items, error } = tried;
  // A repeated block is shown by its first copy.
  const labels = Object.keys(run?.blocks ?? {});
  const label = labels.includes(tried.label) ? tried.label : (labels.find((each) => each.startsWith(`${tried.label}[`)) ?? tried.label);
  return (
    <section className="trial" aria-label="Trial">
      <header className="row">
        <h2 className="truncate">Trial of “{label}”</h2>
        {run && <StateBadge state={run.blocks[label].state} />}
        {tried.meaning !== meaningOf(drawing, id) && <span className="badge warning">Changed since</span>}
        <span className="muted small grow truncate">{items !== undefined && `${counted(items, "item")}, simulated`}</span>
        <select aria-label="Size of the sample" value={size} onChange={(event) => setSize(Number(event.target.value))}>
          {SIZES.map((each) => <option key={each} value={each}>Up to {each}</option>)}
        </select>
        <IconButton icon="refresh-cw" label="Try again" onClick={() => tryBlock(blockWith(id))} />
        {run && <a className="button ghost small icon-only" href={`/runs/${run.id}/`} target="_blank" aria-label="Open the run" title="Open the run"><Icon name="external-link" /></a>}
        <IconButton icon="x" label="Close the trial" onClick={() => (set({ trial: null }), focusCanvas())} />
      </header>
      {error && (
        <div className="run-scroll stack tight" tabIndex={0}>
          <p className="callout error trial-refusal" role="alert"><span><Message text={error} /></span></p>
          {!page.itemCount && <p><a href={`/projects/${page.project}/`}>Add items to the project</a></p>}
        </div>
      )}
      {run && <Result key={run.id} run={run} label={label} />}
    </section>
  );
}
