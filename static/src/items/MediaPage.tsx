import { useEffect, useState } from "react";
import { api, errorMessage } from "../shared/api";
import { confirmAction } from "../shared/confirm";
import { Icon } from "../shared/Icon";
import { toast } from "../shared/toast";
import { Callout, DropTarget, FileButton, SearchBox, toggled } from "./controls";
import { MakeItemsDialog, MediaUploadDialog } from "./MediaDialogs";
import { counted, formatBytes, type Page, projectApi } from "./project";

export type MediaData = { project: number; maxBytes: number };
type MediaFile = { id: number; name: string; kind: "image" | "audio" | "video"; size: number; width: number; height: number; seconds: number };

const PAGE_SIZE = 48;

export function MediaPage({ project, maxBytes, editable }: MediaData & { editable: boolean }) {
  const [view, setView] = useState({ search: "", offset: 0 });
  const [page, setPage] = useState<(Page<MediaFile> & typeof view) | null>(null);
  const [error, setError] = useState("");
  const [selected, setSelected] = useState<ReadonlySet<number>>(new Set());
  const [files, setFiles] = useState<File[] | null>(null);
  const [isMaking, setMaking] = useState(false);
  const url = `${projectApi(project)}media/`;
  const reload = () => setView((current) => ({ ...current }));

  useEffect(() => {
    const loading = new AbortController();
    const query = new URLSearchParams({ search: view.search, offset: `${view.offset}`, limit: `${PAGE_SIZE}` });
    api.get<Page<MediaFile>>(`${url}?${query}`, { signal: loading.signal }).then(
      (loaded) => {
        if (view.offset && !loaded.results.length) return setView({ ...view, offset: 0 });
        setPage({ ...loaded, ...view });
        setError("");
      },
      (failure) => loading.signal.aborted || setError(errorMessage(failure)),
    );
    return () => loading.abort();
  }, [view]);

  async function remove(ids?: number[]) {
    if (!(await confirmAction(`Delete ${ids ? counted(ids.length, "file") : "every file of this project"}? Items that name them stay.`, "Delete"))) return;
    try {
      const { deleted } = await api.post<{ deleted: number }>(`${url}delete/`, ids ? { ids } : { all: true });
      toast(`Deleted ${counted(deleted, "file")}.`, "success");
      setSelected(new Set());
    } catch (failure) {
      toast(errorMessage(failure), "error");
    }
    reload();
  }

  const picker = editable && (
    <FileButton accept="image/*,audio/*,video/mp4,video/webm,.zip" multiple onFiles={setFiles}>
      Upload files
    </FileButton>
  );

  return (
    <>
      {error && <Callout tone="error">{error}</Callout>}
      {page && !page.count && !page.search && (
        <div className={editable ? "dropzone empty" : "card empty"}>
          <Icon name="image" />
          <h2>No images or audio yet</h2>
          <p>{editable ? "Drop files or a zip here. An item can then name a file in one of its cells, such as cat.jpg." : "An editor of this project can upload them."}</p>
          {picker}
        </div>
      )}
      {page && (page.count > 0 || page.search) && (
        <>
          <div className="row">
            <SearchBox label="Search file names" onSearch={(search) => setView({ search, offset: 0 })} />
            <p className="grow muted" role="status">
              {counted(page.count, page.search ? "matching file" : "file")}
            </p>
            {selected.size > 0 && (
              <button type="button" className="button danger" onClick={() => remove([...selected])}>
                <Icon name="trash-2" />
                Delete {selected.size.toLocaleString()} selected
              </button>
            )}
            {editable && (
              <>
                <button type="button" className="button" onClick={() => setMaking(true)}>
                  <Icon name="table" />
                  Make items
                </button>
                {picker}
                <button type="button" className="button icon-only" aria-label="Delete all files" title="Delete all files" onClick={() => remove()}>
                  <Icon name="trash-2" />
                </button>
              </>
            )}
          </div>
          <ul className="media-grid">
            {page.results.map((file) => (
              <Tile key={file.id} url={`${url}${file.id}/`} file={file} selected={selected.has(file.id)} onToggle={editable ? () => setSelected(toggled(selected, file.id)) : undefined} />
            ))}
          </ul>
          {page.count > PAGE_SIZE && (
            <nav className="row" aria-label="Pages">
              <span className="grow muted small">
                {(page.offset + 1).toLocaleString()}–{(page.offset + page.results.length).toLocaleString()} of {page.count.toLocaleString()}
              </span>
              <button type="button" className="button small" disabled={!page.offset} onClick={() => setView({ ...view, offset: page.offset - PAGE_SIZE })}>
                Previous
              </button>
              <button type="button" className="button small" disabled={page.offset + PAGE_SIZE >= page.count} onClick={() => setView({ ...view, offset: page.offset + PAGE_SIZE })}>
                Next
              </button>
            </nav>
          )}
        </>
      )}
      <DropTarget label="Drop images, audio, video or a zip" onFiles={editable && !files ? setFiles : undefined} />
      {files && <MediaUploadDialog url={url} files={files} maxBytes={maxBytes} onClose={() => (setFiles(null), reload())} />}
      {isMaking && <MakeItemsDialog url={url} itemsPage={`/projects/${project}/items/`} onClose={() => setMaking(false)} />}
    </>
  );
}

function Tile({ url, file, selected, onToggle }: { url: string; file: MediaFile; selected: boolean; onToggle?: () => void }) {
  return (
    <li className="card flush">
      {file.kind === "image" ? (
        <a className="media-face" href={`${url}content/`} target="_blank">
          <img src={`${url}thumbnail/`} alt={file.name} loading="lazy" />
        </a>
      ) : file.kind === "video" ? (
        <div className="media-face">
          <video controls preload="metadata" src={`${url}content/`} aria-label={file.name} />
        </div>
      ) : (
        <div className="media-face">
          <Icon name="music" />
          <audio controls preload="none" src={`${url}content/`} aria-label={file.name} />
        </div>
      )}
      <div className="media-caption">
        {onToggle && <input type="checkbox" aria-label={`Select ${file.name}`} checked={selected} onChange={onToggle} />}
        <div className="grow">
          <p className="truncate" title={file.name}>
            {file.name}
          </p>
          <p className="muted small">
            {file.kind === "image" ? `${file.width} × ${file.height}` : file.kind === "video" ? "Video" : `${file.seconds.toFixed(1)} s`} · {formatBytes(file.size)}
          </p>
        </div>
      </div>
    </li>
  );
}
