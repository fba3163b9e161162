import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import { Icon } from "../shared/Icon";

export function Callout({ tone, children }: { tone: "info" | "warning" | "error"; children: ReactNode }) {
  return (
    <div className={`callout ${tone}`} role={tone === "error" ? "alert" : undefined}>
      <Icon name={{ info: "info", warning: "triangle-alert", error: "circle-alert" }[tone]} />
      <div className="grow">{children}</div>
    </div>
  );
}

export function Progress({ label, share }: { label: string; share: number }) {
  return (
    <div className="stack tight upload-progress">
      <p role="status">
        <span className="icon icon-state-running" /> {label}
      </p>
      <progress value={share} aria-label="Progress" />
    </div>
  );
}

type PickerProps = { accept: string; multiple?: boolean; onFiles: (files: File[]) => void; children: ReactNode };

export function FileButton({ accept, multiple, onFiles, children }: PickerProps) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" className="button primary" onClick={() => input.current!.click()}>
        <Icon name="upload" />
        {children}
      </button>
      <input
        ref={input}
        type="file"
        hidden
        accept={accept}
        multiple={multiple}
        onChange={({ target }) => {
          if (target.files?.length) onFiles([...target.files]);
          target.value = ""; // so that the same file, once mended, can be chosen again
        }}
      />
    </>
  );
}

/** Takes files dropped anywhere on the page. With no `onFiles` it only keeps the browser from opening them. */
export function DropTarget({ label, onFiles }: { label: string; onFiles?: (files: File[]) => void }) {
  const [isOver, setOver] = useState(false);
  const handle = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop" && event.dataTransfer.files.length) onFiles?.([...event.dataTransfer.files]);
  });
  useEffect(() => {
    const listening = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, (event) => handle(event), listening);
    return () => listening.abort();
  }, []);
  return isOver && onFiles ? <div className="dropzone active drop-target">{label}</div> : null;
}

/** Reports its text once typing pauses. */
export function SearchBox({ label, onSearch }: { label: string; onSearch: (text: string) => void }) {
  const timer = useRef(0);
  function later(text: string) {
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => onSearch(text.trim()), 250);
  }
  return <input type="search" className="search-box" maxLength={500} aria-label={label} placeholder={label} onChange={(event) => later(event.target.value)} />;
}

export function toggled<Key>(keys: ReadonlySet<Key>, key: Key) {
  const next = new Set(keys);
  if (!next.delete(key)) next.add(key);
  return next;
}
