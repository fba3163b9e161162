import { useState } from "react";
import { confirmAction } from "../../shared/confirm";
import { Dialog } from "../../shared/Dialog";
import { formatTime } from "../../shared/format";
import { Icon } from "../../shared/Icon";
import { toast } from "../../shared/toast";
import { fitAll } from "../canvas/view";
import { page, route } from "../page";
import { closeOverlay, state, useEditor } from "../store";
import { restore } from "../sync/saving";
import { useLoaded } from "./useLoaded";

type Page<Row> = { count: number; results: Row[] };
type Version = { number: number; saved_by: string | null; saved_at: string };
type Difference = { kind: string; summary: string; lines: string[] };

const PAGE = 50;
const TONES: Record<string, string> = { added: "success", removed: "danger", moved: "neutral" };

export const mayReplaceDraft = async (action: string) =>
  (!state.standing.changed && state.drawing === state.stored) ||
  confirmAction("This replaces the draft, which has changes that are in no version. Undo brings them back while this page stays open.", action);

export async function restoreVersion(version: number) {
  if (!(await mayReplaceDraft("Restore")) || !(await restore(version))) return;
  closeOverlay();
  fitAll();
  toast(`The draft is now version ${version}.`);
}

function Differences({ query }: { query: string }) {
  const { data, error } = useLoaded<Page<Difference>>(route(`differences/?limit=300&${query}`));
  if (!data?.count) return <p className="muted">{error ?? (data ? "No differences." : "Comparing…")}</p>;
  return (
    <ul className="differences" tabIndex={0} aria-label="Differences">
      {data.results.map(({ kind, summary, lines }, index) => (
        <li key={index}>
          <p className={TONES[kind] ?? "info"}>{summary}</p>
          {lines.length > 0 && <pre>{lines.map((line, number) => <span key={number} data-sign={line[0]}>{line[0]} {line.slice(1)}</span>)}</pre>}
        </li>
      ))}
      {data.count > data.results.length && <li className="muted">… and {data.count - data.results.length} more.</li>}
    </ul>
  );
}

export function History() {
  const { changed, version: latest, revision } = useEditor("standing");
  const [offset, setOffset] = useState(0);
  const { data, error } = useLoaded<Page<Version>>(route(`versions/?limit=${PAGE}&offset=${offset}`));
  const [shown, setShown] = useState(changed ? 0 : latest); // 0 is the draft
  const [against, setAgainst] = useState<number | null>(null);
  const old = against ?? (shown ? shown - 1 : latest);
  const entry = (number: number, title: string, detail: string) => (
    <button key={number} type="button" aria-pressed={shown === number} onClick={() => (setShown(number), setAgainst(null))}>
      <strong>{title}</strong>
      <span className="muted small">{detail}</span>
    </button>
  );
  return (
    <Dialog title="History" wide onClose={closeOverlay}>
      <div className="history">
        <div className="versions">
          {(changed || !latest) && entry(0, "Draft", "Not saved as a version")}
          {data?.results.map(({ number, saved_by, saved_at }) => entry(number, `Version ${number}`, [formatTime(saved_at), saved_by].filter(Boolean).join(" · ")))}
          {offset > 0 && <button type="button" onClick={() => setOffset(offset - PAGE)}>Newer…</button>}
          {data && offset + PAGE < data.count && <button type="button" onClick={() => setOffset(offset + PAGE)}>Older…</button>}
          {error && <p className="errorlist">{error}</p>}
        </div>
        <div className="stack">
          <div className="row">
            <label htmlFor="against" className="muted">Changes since</label>
            <select id="against" value={old} onChange={(event) => setAgainst(Number(event.target.value))}>
              {Array.from({ length: latest + 1 }, (_, index) => latest - index).map((number) => <option key={number} value={number}>{number ? `version ${number}` : "the start"}</option>)}
            </select>
            <span className="grow" />
            {shown > 0 && <a className="button" download href={route(`export/?version=${shown}`)}><Icon name="download" />Export</a>}
            {shown > 0 && page.canEdit && (changed || shown < latest) && <button type="button" className="button primary" onClick={() => restoreVersion(shown)}><Icon name="rotate-ccw" />Restore</button>}
          </div>
          <Differences key={revision} query={shown ? `old=${old}&new=${shown}` : `old=${old}`} />
        </div>
      </div>
    </Dialog>
  );
}
