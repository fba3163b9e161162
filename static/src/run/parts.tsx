import { Icon } from "../shared/Icon";
import { copyText } from "../shared/toast";
import { Linked } from "./Linked";
import { useStore } from "./store";
import type { Block, BlockView, Failure } from "./types";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

export function FailureNote({ error }: { error: Failure }) {
  return (
    <div className="callout error">
      <Icon name="circle-x" />
      <div className="stack tight grow">
        <p className="run-message">{error.message}</p>
        {error.line !== null && (
          <pre className="code run-line">
            <span className="muted">Line {error.line}</span> {error.source}
          </pre>
        )}
      </div>
    </div>
  );
}

/** What the block waits for, with links to where that can be seen. */
export function Reason({ block, view }: { block: Block; view: BlockView }) {
  const { productsUrl } = useStore();
  const isGated = block.requires.some((product) => view.reason!.startsWith(`Waits for “${product}”`));
  return (
    <>
      <Linked text={view.reason!} /> {view.queued ? <a href="/workers/">See the workers</a> : isGated && <a href={productsUrl}>See the products</a>}
    </>
  );
}

/** Where participants can answer, while they can. */
export const openLink = ({ state, progress }: BlockView) => (state === "running" || state === "waiting" ? progress?.link : null);

/** How people get to a crowd task that is taking answers, or why they cannot just now. */
export const invitation = ({ state, progress }: BlockView) => (state === "running" || state === "waiting" ? progress?.invitation : undefined);

const FOR_RECRUITER = "Give the recruiter";

export function TaskLink({ view, label }: { view: BlockView; label: string }) {
  const { href: link, hostname } = new URL(openLink(view)!, useStore().publicUrl || location.href);
  const canOpen = !invitation(view)?.startsWith(FOR_RECRUITER); // which works only with the id that they add
  return (
    <div className="run-link">
      <input readOnly aria-label={`Participants' link for ${label}`} value={link} onFocus={(event) => event.target.select()} />
      <button type="button" className="button primary" onClick={() => copyText(link)}>
        <Icon name="copy" />
        Copy link
      </button>
      {canOpen && (
        <a className="button" href={link} target="_blank" rel="noreferrer">
          <Icon name="external-link" />
          Open
        </a>
      )}
      {LOOPBACK.includes(hostname) && <p className="muted small">Only this computer can open the link. To reach other people, serve CrowdHub at a public address and set CROWDHUB_URL.</p>}
    </div>
  );
}

export const StudyLink = ({ view, label }: { view: BlockView; label: string }) =>
  view.progress?.study && (
    <a className="button run-monitor" href={`/studies/${view.progress.study}/`} aria-label={`Monitor the study of ${label}`}>
      <Icon name="chart-column" />
      Monitor
    </a>
  );

export function ProgressNote({ view, label }: { view: BlockView; label: string }) {
  const { done, total, answers_collected, answers_reused, answers_missing } = view.progress!;
  const counters = Object.entries({ collected: answers_collected, reused: answers_reused, missing: answers_missing }).filter(([, count]) => count !== undefined);
  return (
    <div className="stack tight" data-state={view.state}>
      <div className="row spread small">
        <strong>
          {done.toLocaleString()} of {total.toLocaleString()} {counters.length > 0 && "answers"}
          {view.progress!.rounds && (total === 1 ? "round" : "rounds")}
        </strong>
        <span className="muted">{counters.map(([name, count]) => `${count!.toLocaleString()} ${name}`).join(" · ")}</span>
      </div>
      <progress value={done} max={total || 1} aria-label={`Progress of ${label}`} />
    </div>
  );
}

export function Nothing({ icon, children }: { icon: string; children: string }) {
  return (
    <div className="empty">
      <Icon name={icon} />
      <p>{children}</p>
    </div>
  );
}
