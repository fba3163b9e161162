import { useEffect, useLayoutEffect, useRef, useState } from "react";
import { api, errorMessage } from "../../shared/api";
import { Message } from "../form/context";
import { asList, asText, entriesOf, isMapping, type Mapping } from "../form/schema";
import { IconButton } from "../IconButton";
import { route } from "../page";

type Drawn = { html: string; item: number; item_count: number; made_up: string[]; problems: string[]; responses: Mapping | null };

const WIDTHS = { Phone: 375, Desktop: 840 };
const TYPING_MS = 150;

/** The participants' own page, drawn by the server. Submitting it shows what would be stored. */
export function Preview({ task, params }: { task: unknown; params: Mapping }) {
  const [item, setItem] = useState(1);
  const [size, setSize] = useState<keyof typeof WIDTHS>("Desktop");
  const [drawn, setDrawn] = useState<Drawn>();
  const [firstPage, setFirstPage] = useState("");
  const [error, setError] = useState("");
  const [sent, setSent] = useState<{ design: string; form: string }>();
  const [room, setRoom] = useState(Infinity);
  const [frameDocument, setFrameDocument] = useState<Document | null>(null);
  const stage = useRef<HTMLDivElement>(null);
  const study = isMapping(params.study) ? params.study : {};
  const language = asText(study.language) || undefined;
  const words = Object.fromEntries(entriesOf(study.words).map(([key, text]) => [key, asText(text)]));
  const design = JSON.stringify({ task: asList(task), title: asText(params.title), instructions: asText(params.instructions), words, language, item });
  const form = sent?.design === design ? sent.form : undefined;

  useEffect(() => {
    const request = new AbortController();
    const load = () =>
      api.post<Drawn>(route("task-preview/"), { ...JSON.parse(design), form }, { signal: request.signal }).then(
        (next) => (setDrawn(next), setFirstPage((html) => html || next.html), setError("")),
        (failure) => request.signal.aborted || setError(errorMessage(failure)),
      );
    const timer = setTimeout(load, TYPING_MS);
    return () => (clearTimeout(timer), request.abort());
  }, [design, form]);

  // The frame loads once, so that it neither flickers nor scrolls with each letter typed.
  useEffect(() => {
    if (!drawn || !frameDocument) return;
    const main = new DOMParser().parseFromString(drawn.html, "text/html").querySelector("main")!;
    frameDocument.dispatchEvent(new CustomEvent("crowdhub:show", { detail: main.innerHTML }));
  }, [drawn, frameDocument]);

  useEffect(() => {
    function submit(event: Event) {
      event.preventDefault();
      setSent({ design, form: new URLSearchParams(new FormData(event.target as HTMLFormElement) as unknown as string[][]).toString() });
    }
    frameDocument?.addEventListener("submit", submit);
    return () => frameDocument?.removeEventListener("submit", submit);
  }, [design, frameDocument]);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setRoom(entry.contentRect.width));
    observer.observe(stage.current!);
    return () => observer.disconnect();
  }, []);

  const count = drawn?.item_count ?? 0;
  const scale = Math.min(room / WIDTHS[size], 1) || 1;
  const notes = [error, ...(drawn?.problems ?? [])].filter(Boolean);
  return (
    <section className="task-preview" aria-label="Preview">
      <div className="row spread">
        <div className="row">
          <IconButton icon="chevron-left" label="Previous item" disabled={item <= 1} onClick={() => setItem(item - 1)} />
          <span className="small" role="status">{count ? `Item ${drawn!.item.toLocaleString()} of ${count.toLocaleString()}` : drawn && "No items yet"}</span>
          <IconButton icon="chevron-right" label="Next item" disabled={item >= count} onClick={() => setItem(item + 1)} />
          <button type="button" className="button ghost small" disabled={count < 2} onClick={() => setItem(1 + Math.floor(Math.random() * count))}>Random item</button>
        </div>
        <div className="row">
          {(["Phone", "Desktop"] as const).map((name) => (
            <button key={name} type="button" className="button ghost small" aria-pressed={size === name} onClick={() => setSize(name)}>{name}</button>
          ))}
        </div>
      </div>
      <div ref={stage} className="preview-stage">
        {firstPage && (
          <iframe
            title="The task, as participants see it"
            srcDoc={firstPage}
            style={{ width: WIDTHS[size], height: `${100 / scale}%`, scale }}
            onLoad={(event) => setFrameDocument(event.currentTarget.contentDocument)}
          />
        )}
      </div>
      {notes.map((note) => <p key={note} className="callout warning small"><span><Message text={note} /></span></p>)}
      {!!drawn?.made_up.length && <p className="muted small">Made up here, since the project's items lack them: {drawn.made_up.join(", ")}.</p>}
      {drawn?.responses ? (
        <dl className="preview-responses" aria-label="What would be stored" tabIndex={0}>
          {Object.entries(drawn.responses).map(([name, response]) => (
            <div key={name}><dt>{name}</dt><dd className="mono">{JSON.stringify(response)}</dd></div>
          ))}
        </dl>
      ) : (
        <p className="muted small">Answer and submit to see what would be stored. Nothing is saved.</p>
      )}
    </section>
  );
}
