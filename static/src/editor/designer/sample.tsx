/** What the previews of the page and of the prompt share: one of the project's items, drawn by the server. */

import { useEffect, useState } from "react";
import { api, errorMessage } from "../../shared/api";
import { Message } from "../form/context";
import { IconButton } from "../IconButton";
import { route } from "../page";

export type Sample = { item: number; item_count: number; made_up: string[]; problems: string[] };

const TYPING_MS = 150;

/** `design` is JSON text, so that an equal one asks for nothing. */
export function useSample<Drawn extends Sample>(path: string, design: string, form?: string): [Drawn | undefined, string] {
  const [drawn, setDrawn] = useState<Drawn>();
  const [error, setError] = useState("");
  useEffect(() => {
    const request = new AbortController();
    const load = () =>
      api.post<Drawn>(route(path), { ...JSON.parse(design), form }, { signal: request.signal }).then(
        (next) => (setDrawn(next), setError("")),
        (failure) => request.signal.aborted || setError(errorMessage(failure)),
      );
    const timer = setTimeout(load, TYPING_MS);
    return () => (clearTimeout(timer), request.abort());
  }, [path, design, form]);
  return [drawn, error];
}

export function ItemChooser({ sample, item, onItem }: { sample?: Sample; item: number; onItem: (item: number) => void }) {
  const count = sample?.item_count ?? 0;
  return (
    <div className="row">
      <IconButton icon="chevron-left" label="Previous item" disabled={item <= 1} onClick={() => onItem(item - 1)} />
      <span className="small" role="status">{count ? `Item ${sample!.item.toLocaleString()} of ${count.toLocaleString()}` : sample && "No items yet"}</span>
      <IconButton icon="chevron-right" label="Next item" disabled={item >= count} onClick={() => onItem(item + 1)} />
      <button type="button" className="button ghost small" disabled={count < 2} onClick={() => onItem(1 + Math.floor(Math.random() * count))}>Random item</button>
    </div>
  );
}

export function SampleNotes({ sample, error }: { sample?: Sample; error: string }) {
  return (
    <>
      {[error, ...(sample?.problems ?? [])].filter(Boolean).map((note) => <p key={note} className="callout warning small"><span><Message text={note} /></span></p>)}
      {!!sample?.made_up.length && <p className="muted small">Made up here, since the project's items lack them: {sample.made_up.join(", ")}.</p>}
    </>
  );
}
