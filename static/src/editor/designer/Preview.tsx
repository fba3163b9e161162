import { useEffect, useLayoutEffect, useRef, useState } from "react";
import { asList, asText, entriesOf, isMapping, type Mapping } from "../form/schema";
import { ItemChooser, type Sample, SampleNotes, useSample } from "./sample";

type Drawn = Sample & { html: string; responses: Mapping | null };

const WIDTHS = { Phone: 375, Desktop: 840 };

/** The participants' own page, drawn by the server. Submitting it shows what would be stored. */
export function Preview({ task, params, item, onItem }: { task: unknown; params: Mapping; item: number; onItem: (item: number) => void }) {
  const [size, setSize] = useState<keyof typeof WIDTHS>("Desktop");
  const [firstPage, setFirstPage] = useState("");
  const [sent, setSent] = useState<{ design: string; form: string }>();
  const [room, setRoom] = useState(Infinity);
  const [frameDocument, setFrameDocument] = useState<Document | null>(null);
  const stage = useRef<HTMLDivElement>(null);
  const study = isMapping(params.study) ? params.study : {};
  const language = asText(study.language) || undefined;
  const words = Object.fromEntries(entriesOf(study.words).map(([key, text]) => [key, asText(text)]));
  const design = JSON.stringify({ task: asList(task), title: asText(params.title), instructions: asText(params.instructions), words, language, item });
  const form = sent?.design === design ? sent.form : undefined;
  const [drawn, error] = useSample<Drawn>("task-preview/", design, form);
  if (drawn && !firstPage) setFirstPage(drawn.html);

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

  const scale = Math.min(room / WIDTHS[size], 1) || 1;
  return (
    <section className="task-preview" aria-label="Preview">
      <div className="row spread">
        <ItemChooser sample={drawn} item={item} onItem={onItem} />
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
      <SampleNotes sample={drawn} error={error} />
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
