/** What the panel shows of approval and sub-workflow blocks. */
import { useState } from "react";
import { formatTime } from "../shared/format";
import { Icon } from "../shared/Icon";
import { stateLabel } from "../shared/StateBadge";
import { Action } from "./Action";
import { counted } from "./format";
import { useStore } from "./store";
import type { Block, BlockView, Details } from "./types";

export const asksApproval = ({ type }: Block, view: BlockView) => type === "approval" && view.state === "waiting" && view.started_at !== null && view.ended_at === null && !!view.reason && !view.queued;

export const isUnsettled = (view: BlockView) => view.state === "finished" && view.progress?.settled === false;
export const unsettledText = (view: BlockView) => `reached its bound of ${counted(view.progress!.rounds!, "round")}, and some rows still do not meet its conditions.`;

export function ApprovalForm({ label, details }: { label: string; details: Details }) {
  const [comment, setComment] = useState("");
  return (
    <section className="callout accent" aria-label="Approval">
      <Icon name="user-check" />
      <div className="stack tight grow">
        <h3 className="run-message">{String(details.params.question || "May the run go on with this input?")}</h3>
        {useStore().canEdit ? (
          <>
            <textarea aria-label="Comment" placeholder="Comment (optional)" rows={2} maxLength={2000} value={comment} onChange={(event) => setComment(event.target.value)} />
            <div className="row">
              <Action route="decide" label={label} body={{ decision: "continue", comment }} icon="check" className="primary">
                Continue
              </Action>
              <Action route="decide" label={label} body={{ decision: "stop", comment }} icon="ban" className="danger">
                Stop
              </Action>
              <span className="muted small">Stopping fails the block. A retry asks again.</span>
            </div>
          </>
        ) : (
          <p>An editor of the project decides.</p>
        )}
      </div>
    </section>
  );
}

export const Decisions = ({ details }: { details: Details }) =>
  details.decisions.map(({ approved, by, comment, decided_at }) => (
    <p key={decided_at} className="small run-message">
      <strong>{approved ? "Approved" : "Stopped"}</strong>
      {by && ` by ${by}`}, {formatTime(decided_at)}
      {comment && `: ${comment}`}
    </p>
  ));

export const Rounds = ({ details }: { details: Details }) =>
  details.rounds.length > 0 && (
    <nav className="run-rounds" aria-label="Rounds">
      {details.rounds.map(({ number, child, state }) => (
        <a key={number} className="badge" data-state={state} href={`/runs/${child}/`}>
          <Icon name={`state-${state}`} label={stateLabel(state)} />
          Round {number}: run {child}
        </a>
      ))}
    </nav>
  );
