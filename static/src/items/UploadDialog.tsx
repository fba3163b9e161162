import { useEffect, useState } from "react";
import { api, ApiError, errorMessage } from "../shared/api";
import { Dialog } from "../shared/Dialog";
import { toast } from "../shared/toast";
import { Callout, Progress } from "./controls";
import { counted, formatBytes, newKey, type Page } from "./project";
import { sendFiles } from "./sendFiles";
import { ColumnChanges, type Preview, PreviewTable } from "./UploadPreview";

type Props = { url: string; file: File; maxBytes: number; encodings: [string, string][]; onClose: () => void; onImported: () => void };
type Reading = { sheet?: string; encoding?: string };

/** Sends the file, again whenever `reading` changes, and discards whatever is not imported. */
function useUpload(url: string, file: File, maxBytes: number, reading: Reading) {
  const [progress, setProgress] = useState({ label: "", share: 0 });
  const [preview, setPreview] = useState<Preview | null>(null);
  const [error, setError] = useState("");
  const [sheets, setSheets] = useState<string[]>([]);

  useEffect(() => {
    if (file.size > maxBytes) return setError(`${file.name} is over ${formatBytes(maxBytes)}. Split it into several files.`);
    setPreview(null);
    setError("");
    setProgress({ label: "Sending the file…", share: 0 });
    const [key, form, sending] = [newKey(), new FormData(), new AbortController()];
    for (const [name, value] of Object.entries({ ...reading, key, file })) if (value) form.set(name, value);
    let id = 0;
    let watcher = 0;

    async function watch() {
      const [upload] = (await api.get<Page<Preview>>(`${url}?key=${key}`).catch(() => null))?.results ?? [];
      if (!upload || sending.signal.aborted) return;
      id = upload.id;
      const label = `Preparing row ${upload.staged_count.toLocaleString()} of ${upload.row_count.toLocaleString()}…`;
      setProgress({ label, share: 0.5 + upload.staged_count / upload.row_count / 2 });
    }
    function onSent(share: number) {
      setProgress({ label: share < 1 ? `Sending the file: ${Math.floor(share * 100)}%` : "Checking every row…", share: share / 3 });
      if (share === 1) watcher ||= window.setInterval(watch, 700);
    }
    function discard() {
      sending.abort();
      if (id) api.delete(`${url}${id}/`, undefined, { keepalive: true }).catch(() => {}); // or else it expires
    }

    sendFiles<Preview>(url, form, sending.signal, onSent)
      .then((upload) => {
        id = upload.id;
        setSheets(upload.sheets);
        setPreview(upload);
      })
      .catch((failure) => {
        if (sending.signal.aborted) return;
        if (failure instanceof ApiError) setSheets((known) => (failure.body as { sheets?: string[] } | null)?.sheets ?? known);
        setError(errorMessage(failure));
      })
      .finally(() => clearInterval(watcher));
    addEventListener("pagehide", discard, { signal: sending.signal });
    return discard;
  }, [url, file, maxBytes, reading]);

  return { progress, preview, setPreview, error, setError, sheets };
}

export function UploadDialog({ url, file, maxBytes, encodings, onClose, onImported }: Props) {
  const [reading, setReading] = useState<Reading>({});
  const [replace, setReplace] = useState(false);
  const [isImporting, setImporting] = useState(false);
  const { progress, preview, setPreview, error, setError, sheets } = useUpload(url, file, maxBytes, reading);

  async function importRows(upload: Preview) {
    setImporting(true);
    try {
      await api.post(`${url}${upload.id}/import/`, { replace, items_revision: replace ? upload.items_revision : undefined });
      toast(`Imported ${counted(upload.row_count, "item")}.`, "success");
      onImported();
    } catch (failure) {
      setError(errorMessage(failure));
      setPreview(await api.get<Preview>(`${url}${upload.id}/`).catch(() => upload));
      setImporting(false);
    }
  }

  const verb = !preview?.item_count ? "Import" : replace ? "Replace with" : "Append";
  const footer = (
    <>
      <button type="button" className="button" onClick={onClose} disabled={isImporting}>
        Cancel
      </button>
      {preview && (
        <button type="button" className={`button primary${replace ? " danger" : ""}`} disabled={isImporting} onClick={() => importRows(preview)}>
          {isImporting ? "Importing…" : `${verb} ${counted(preview.row_count, "item")}`}
        </button>
      )}
    </>
  );
  const isText = preview ? preview.encoding !== "" : !sheets.length && !/\.(xls.?|ods)$/i.test(file.name);

  return (
    <Dialog title={file.name} onClose={onClose} wide footer={footer}>
      {!preview && !error && <Progress {...progress} />}
      {(preview || error) && (
        <div className="row">
          <p className="grow muted">
            {preview ? `${counted(preview.row_count, "row")} and ${counted(preview.columns.length, "column")}. Nothing is imported yet.` : "Nothing was imported."}
          </p>
          {sheets.length > 1 && (
            <label className="row">
              Sheet
              <select value={reading.sheet ?? preview?.sheet ?? ""} disabled={isImporting} onChange={(event) => setReading({ sheet: event.target.value })}>
                {!preview && !reading.sheet && <option value="">Choose a sheet</option>}
                {sheets.map((name) => (
                  <option key={name} value={name}>
                    {name}
                  </option>
                ))}
              </select>
            </label>
          )}
          {isText && (
            <label className="row">
              Encoding
              <select value={reading.encoding ?? ""} disabled={isImporting} onChange={(event) => setReading({ encoding: event.target.value })}>
                <option value="">Automatic</option>
                {encodings.map(([name, label]) => (
                  <option key={name} value={name}>
                    {label}
                  </option>
                ))}
              </select>
            </label>
          )}
        </div>
      )}
      {error && <Callout tone="error">{error}</Callout>}
      {preview && <PreviewTable preview={preview} />}
      {preview && <ColumnChanges preview={preview} />}
      {preview && preview.item_count > 0 && (
        <fieldset className="row import-mode" disabled={isImporting}>
          <legend className="visually-hidden">What to do with the existing items</legend>
          <label>
            <input type="radio" name="mode" checked={!replace} onChange={() => setReplace(false)} />
            Append to the {counted(preview.item_count, "existing item")}
          </label>
          <label>
            <input type="radio" name="mode" checked={replace} onChange={() => setReplace(true)} />
            Replace {preview.item_count === 1 ? "it" : "them"}
          </label>
        </fieldset>
      )}
    </Dialog>
  );
}
