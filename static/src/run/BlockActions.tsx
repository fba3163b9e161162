import { useState } from "react";
import { api, errorMessage } from "../shared/api";
import { Dialog } from "../shared/Dialog";
import { Icon } from "../shared/Icon";
import { toast } from "../shared/toast";
import { Action } from "./Action";
import { counted, routeOf } from "./format";
import { isHeld, useStore } from "./store";
import type { BlockView } from "./types";

type Dependants = { count: number; results: { run: number; workflow_name: string; labels: string[] }[] };

const NEW_ANSWERS = "Crowd tasks may ask for new answers.";
const STILL_ACTIVE = "This run goes on too, so its unfinished blocks would run twice. Cancel it first to avoid that.";

/** Where other workflows may have used what this one produces, the person chooses whether they run again too. */
function RerunWithChoice({ label }: { label: string }) {
  const store = useStore();
  const [dependants, setDependants] = useState<Dependants | null>(null);
  const ask = () => api.get<Dependants>(routeOf(store.id, "dependants", { label })).then(setDependants, (error) => toast(errorMessage(error), "error"));
  const rerun = (text: string, with_dependants: boolean, className: string) => (
    <Action route="rerun" label={label} body={{ with_dependants }} icon="rotate-ccw" className={className} opensRun>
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
            This starts a new {store.isLive ? "live run" : "rehearsal"}, in which the block and what follows it run again. {store.isLive && NEW_ANSWERS} {!store.run.ended_at && STILL_ACTIVE}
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
      {store.isChild ? null : store.graph.blocks.some((block) => block.produces.length) ? (
        <RerunWithChoice label={label} />
      ) : (
        action("rerun", "rotate-ccw", "Rerun from here", "", store.isLive ? `This starts a new live run, in which “${label}” and what follows it run again. ${NEW_ANSWERS} ${store.run.ended_at ? "" : STILL_ACTIVE}` : undefined)
      )}
    </div>
  );
}
