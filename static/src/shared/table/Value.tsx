import { Dialog } from "../Dialog";
import { copyText } from "../toast";

const SHOWN_CHARACTERS = 300;

const asText = (value: unknown, indent?: number) => (typeof value === "string" ? value : (JSON.stringify(value, null, indent) ?? ""));

/** A value on one line. Null, the empty string and an absent key each look different. */
export function Value({ value }: { value: unknown }) {
  if (value === undefined) return <span className="visually-hidden">absent</span>;
  if (value === null || value === "") return <span className="no-value">{value === null ? "null" : '""'}</span>;
  return <span className={typeof value === "string" ? "truncate" : "truncate literal"}>{asText(value).slice(0, SHOWN_CHARACTERS)}</span>;
}

export function ValueDialog({ title, value, onClose }: { title: string; value: unknown; onClose: () => void }) {
  const text = asText(value, 2);
  const copy = (
    <button type="button" className="button" onClick={() => copyText(text)}>
      Copy
    </button>
  );
  return (
    <Dialog title={title} onClose={onClose} wide={text.length > 300} footer={copy}>
      <pre className="code" tabIndex={0}>
        {text || <Value value={value} />}
      </pre>
    </Dialog>
  );
}
