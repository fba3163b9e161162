import { useId, useState } from "react";
import { api, errorMessage } from "../shared/api";
import { Dialog } from "../shared/Dialog";
import { Icon } from "../shared/Icon";
import { toast } from "../shared/toast";
import { blockText, type Quote } from "../studies/forecast";
import { Action } from "./Action";
import { counted, routeOf } from "./format";
import { isHeld, useStore } from "./store";
import type { BlockView } from "./types";

type Dependants = { count: number; results: { run: number; workflow_name: string; labels: string[] }[] };

const STILL_ACTIVE = "This run goes on too, so its unfinished blocks would run twice. Cancel it first to avoid that.";

/** The person sees what it would cost, and chooses whether workflows that used this one's products run again too. */
function RerunWithChoice({ label }: { label: string }) {
  const store = useStore();
  const [dependants, setDependants] = useState<Dependants | null>(null);
  const [quote, setQuote] = useState<Quote | null>(null);
  const [budget, setBudget] = useState("");
  const field = useId();
  async function ask() {
    try {
      const [found, quoted] = await Promise.all([
        api.get<Dependants>(routeOf(store.id, "dependants", { label })),
        store.isLive ? api.post<Quote>(`/api/runs/${store.id}/rerun-quote/`, { label, with_dependants: true }) : null,
      ]);
      setQuote(quoted);
      setBudget(quoted?.suggested_budget ?? "");
      setDependants(found);
    } catch (error) {
      toast(errorMessage(error), "error");
    }
  }
  const rerun = (text: string, with_dependants: boolean, className: string) => (
    <Action route="rerun" label={label} body={{ with_dependants, budget }} icon="rotate-ccw" className={className} opensRun>
      {text}
    </Action>
  );
  return (
    <>
      <button type="button" className="button small" onClick={ask}>
        <Icon name="rotate-ccw" />
        Rerun from here
      </button>
      {dependants && (
        <Dialog
          title={`Rerun from “${label}”`}
          onClose={() => setDependants(null)}
          footer={dependants.count ? <>{rerun("Only this workflow", false, "")}{rerun(`With dependants: ${dependants.count + 1} runs`, true, "primary")}</> : rerun("Rerun", false, "primary")}
        >
          <p>
            This starts a new {store.isLive ? "live run" : "rehearsal"}, in which the block and what follows it run again. {!store.run.ended_at && STILL_ACTIVE}
          </p>
          <p>{dependants.count ? `Its products were used by ${counted(dependants.count, "other run")} for this date. With dependants, each gets a new run too:` : "No other workflow has used its products for this date."}</p>
          {dependants.count > 0 && (
            <ul className="run-dependants">
              {dependants.results.map(({ run, workflow_name, labels }) => (
                <li key={run}>
                  <strong>{workflow_name}</strong> (<a href={`/runs/${run}/`}>run {run}</a>), from {labels.map((each) => `“${each}”`).join(", ")}
                </li>
              ))}
              {dependants.count > dependants.results.length && <li>And {dependants.count - dependants.results.length} more.</li>}
            </ul>
          )}
          {quote?.blocks.map((block) => (
            <p key={block.label}>
              <strong>{block.label}:</strong> {blockText(block)} {block.note}
            </p>
          ))}
          {quote?.needs_budget && (
            <div className="form">
              <div className="field">
                <label htmlFor={field}>{dependants.count ? "Budget, which the new runs share" : "Budget"}</label>
                <input id={field} type="text" value={budget} maxLength={300} autoComplete="off" onChange={(event) => setBudget(event.target.value)} />
                <span className="helptext">{quote.summary} At its budget a run waits for you.</span>
              </div>
            </div>
          )}
        </Dialog>
      )}
    </>
  );
}

export function BlockActions({ label, view }: { label: string; view: BlockView }) {
  const store = useStore();
  if (!store.canEdit) return null;
  const { state } = view;
  const isDone = state === "finished" || state === "skipped";
  const hasStopped = state === "failed" || state === "cancelled";
  const action = (route: string, icon: string, text: string, className = "", question?: string) => (
    <Action key={route} route={route} label={label} icon={icon} className={`small ${className}`} question={question} opensRun={route === "rerun"}>
      {text}
    </Action>
  );
  return (
    <div className="row run-block-actions">
      {hasStopped && action("retry", "refresh-cw", "Retry block", "primary")}
      {isHeld(view) ? action("resume", "play", "Resume block", "primary") : !isDone && !hasStopped && !store.run.ended_at && action("suspend", "pause", "Suspend block")}
      {!isDone && action("skip", "skip-forward", "Skip block", "", `“${label}” will give no output. What follows it, and what requires its products, goes on and reads it as an empty table.`)}
      {store.isChild ? null : store.isLive || store.graph.blocks.some((block) => block.produces.length) ? (
        <RerunWithChoice label={label} />
      ) : (
        action("rerun", "rotate-ccw", "Rerun from here")
      )}
    </div>
  );
}
