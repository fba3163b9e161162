import { type FormEvent, useEffect, useState } from "react";
import { api, ApiError, errorMessage } from "../shared/api";
import { Dialog } from "../shared/Dialog";
import { toast } from "../shared/toast";
import { Callout, Progress } from "./controls";
import { counted, formatBytes } from "./project";
import { sendFiles } from "./sendFiles";

type Receipt = { added: number; unchanged: number; skipped: { name: string; reason: string }[] };

const GROUP_FILES = 50;
const GROUP_BYTES = 20 * 2 ** 20;
const SHOWN_SKIPPED = 200;

/** Small files travel together. A zip goes alone, since a bad one refuses its whole request. */
function inGroups(files: File[]) {
  const groups: File[][] = [];
  let room = 0;
  for (const file of files) {
    const weight = /\.zip$/i.test(file.name) ? Infinity : Math.max(file.size, GROUP_BYTES / GROUP_FILES);
    if (weight > room) {
      groups.push([]);
      room = GROUP_BYTES;
    }
    groups.at(-1)!.push(file);
    room -= weight;
  }
  return groups;
}

const sizeOf = (files: File[]) => files.reduce((sum, file) => sum + file.size + 1, 0);

export function MediaUploadDialog({ url, files, maxBytes, onClose }: { url: string; files: File[]; maxBytes: number; onClose: () => void }) {
  const [share, setShare] = useState(0);
  const [receipt, setReceipt] = useState<Receipt | null>(null);

  useEffect(() => {
    const sending = new AbortController();
    async function send(group: File[], onProgress: (share: number) => void): Promise<Receipt> {
      const form = new FormData();
      for (const file of group) form.append("file", file);
      try {
        if (sizeOf(group) > maxBytes) throw new Error(`The file is over ${formatBytes(maxBytes)}. Split it.`);
        return await sendFiles<Receipt>(url, form, sending.signal, onProgress);
      } catch (error) {
        const listed = error instanceof ApiError && (error.body as Partial<Receipt> | null)?.skipped;
        return { added: 0, unchanged: 0, skipped: listed || group.map(({ name }) => ({ name, reason: errorMessage(error) })) };
      }
    }
    async function sendAll() {
      const total: Receipt = { added: 0, unchanged: 0, skipped: [] };
      let sent = 0;
      for (const group of inGroups(files)) {
        const part = await send(group, (share) => setShare((sent + share * sizeOf(group)) / sizeOf(files)));
        if (sending.signal.aborted) return;
        sent += sizeOf(group);
        total.added += part.added;
        total.unchanged += part.unchanged;
        total.skipped.push(...part.skipped);
      }
      if (total.skipped.length) return setReceipt(total);
      toast(summary(total), "success");
      onClose();
    }
    sendAll();
    return () => sending.abort();
  }, [files]);

  const footer = (
    <button type="button" className="button" onClick={onClose}>
      {receipt ? "Done" : "Stop"}
    </button>
  );
  return (
    <Dialog title="Upload media" onClose={onClose} footer={footer}>
      {receipt ? (
        <>
          <Callout tone="warning">
            {summary(receipt)} Skipped {receipt.skipped.length.toLocaleString()}:
          </Callout>
          <ul className="skipped-files" aria-label="Skipped files" tabIndex={0}>
            {receipt.skipped.slice(0, SHOWN_SKIPPED).map(({ name, reason }, index) => (
              <li key={index}>
                <strong>{name}</strong>
                <p className="muted">{reason}</p>
              </li>
            ))}
          </ul>
        </>
      ) : (
        <Progress label={share < 0.99 ? `Sending: ${Math.floor(share * 100)}%` : "Checking and storing the files…"} share={share} />
      )}
    </Dialog>
  );
}

const summary = ({ added, unchanged }: Receipt) => `Added ${counted(added, "file")}${unchanged ? `; ${unchanged.toLocaleString()} already here` : ""}.`;

export function MakeItemsDialog({ url, itemsPage, onClose }: { url: string; itemsPage: string; onClose: () => void }) {
  const [column, setColumn] = useState("file");
  const [error, setError] = useState("");
  const [isWorking, setWorking] = useState(false);

  async function make(event: FormEvent) {
    event.preventDefault();
    setWorking(true);
    try {
      const { added } = await api.post<{ added: number }>(`${url}make-items/`, { column });
      if (added) return location.assign(itemsPage);
      toast("Every file already has an item.", "info");
      onClose();
    } catch (failure) {
      setError(errorMessage(failure));
      setWorking(false);
    }
  }

  return (
    <Dialog title="Make items" onClose={onClose}>
      <p className="muted">Adds one item for each file, with the file's name in a column. Files that an item already names there are left out.</p>
      {error && <Callout tone="error">{error}</Callout>}
      <form className="form" onSubmit={make}>
        <div className="field">
          <label htmlFor="media-column">Column</label>
          <input id="media-column" required maxLength={100} data-autofocus value={column} onChange={(event) => setColumn(event.target.value)} />
        </div>
        <footer>
          <button type="button" className="button" onClick={onClose}>
            Cancel
          </button>
          <button className="button primary" disabled={isWorking}>
            Add the items
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
