import { type FormEvent, useId, useState } from "react";
import { api, ApiError, errorMessage } from "../shared/api";
import { Dialog } from "../shared/Dialog";
import { blankField, cellsOf, type Field, fieldsOf, isSame, type Kind } from "./cells";
import { Callout } from "./controls";
import { type Item, type ItemColumn, newKey } from "./project";

type Props = { url: string; columns: ItemColumn[]; item: Item | null; editable: boolean; onClose: () => void; onSaved: () => void; onDelete: (id: number) => void };

const KINDS: [Kind, string][] = [
  ["text", "Text"],
  ["number", "Number"],
  ["json", "JSON"],
  ["absent", "Absent"],
];
const byName = (fields: Field[]) => new Map(fields.map((field) => [field.name, field]));

/** Shows or edits an item, or adds one where `item` is null. */
export function ItemDialog({ url, columns, item: opened, editable, onClose, onSaved, onDelete }: Props) {
  const id = useId();
  const [item, setItem] = useState(opened);
  const [fields, setFields] = useState(() =>
    item ? fieldsOf(columns, item.data) : columns.length ? columns.map(blankField) : [blankField({ name: "text", kind: "text" })],
  );
  const [theirs, setTheirs] = useState(new Map<string, Field>());
  const [newColumn, setNewColumn] = useState("");
  const [key] = useState(newKey);
  const [error, setError] = useState("");
  const [isSaving, setSaving] = useState(false);
  const stored = byName(item ? fieldsOf(columns, item.data) : []);
  const changed = fields.filter((field) => !isSame(field, stored.get(field.name)));

  const update = (field: Field, change: Partial<Field>) => setFields(fields.map((each) => (each === field ? { ...field, ...change } : each)));

  /** Takes in what somebody else saved, and keeps what was typed here. */
  function merge(fresh: Item) {
    const now = fieldsOf(columns, fresh.data);
    setTheirs(byName(now.filter((field) => !isSame(field, stored.get(field.name)))));
    setFields([...byName([...now, ...changed]).values()]);
    setItem(fresh);
  }

  async function save(event: FormEvent) {
    event.preventDefault();
    setSaving(true);
    try {
      const remove = changed.filter((field) => field.kind === "absent").map((field) => field.name);
      if (!item) await api.post(`${url}?key=${key}`, [cellsOf(fields)]);
      else await api.patch(`${url}${item.id}/`, { revision: item.revision, cells: cellsOf(changed), remove });
      onSaved();
    } catch (failure) {
      if (item && failure instanceof ApiError && failure.status === 409) await api.get<Item>(`${url}${item.id}/`).then(merge, () => {});
      setError(errorMessage(failure));
      setSaving(false);
    }
  }

  function addColumn() {
    const name = newColumn.trim();
    if (name && !byName(fields).has(name)) setFields([...fields, blankField({ name, kind: "text" })]);
    setNewColumn("");
  }

  const footer = editable && (
    <>
      {item && (
        <button type="button" className="button danger apart" onClick={() => onDelete(item.id)}>
          Delete
        </button>
      )}
      <button type="button" className="button" onClick={onClose}>
        Cancel
      </button>
      <button className="button primary" form={id} disabled={isSaving || !changed.length}>
        {item ? "Save" : "Add item"}
      </button>
    </>
  );

  return (
    <Dialog title={!item ? "New item" : editable ? "Edit item" : "Item"} onClose={onClose} wide footer={footer}>
      {error && <Callout tone="error">{error}</Callout>}
      <form id={id} className="item-fields" onSubmit={save}>
        {fields.map((field, place) => (
          <div key={field.name}>
            <label htmlFor={`${id}-${place}`}>{field.name || "(no name)"}</label>
            <div className="field">
              <textarea
                id={`${id}-${place}`}
                className={field.kind === "text" ? undefined : "mono"}
                rows={1}
                value={field.kind === "absent" ? "" : field.text}
                placeholder={{ text: "", number: "null", json: "null", absent: "This item has no such column" }[field.kind]}
                readOnly={!editable}
                data-autofocus={place === 0 || undefined}
                onChange={({ target }) => update(field, { text: target.value, kind: field.kind === "absent" ? "text" : field.kind })}
              />
              {theirs.has(field.name) && <p className="small their-value">They changed this to: {theirs.get(field.name)!.text.slice(0, 500) || "(nothing)"}</p>}
            </div>
            <select aria-label={`Type of ${field.name}`} value={field.kind} disabled={!editable} onChange={({ target }) => update(field, { kind: target.value as Kind })}>
              {KINDS.map(([kind, label]) => (
                <option key={kind} value={kind}>
                  {label}
                </option>
              ))}
            </select>
          </div>
        ))}
      </form>
      {editable && (
        <form className="row" onSubmit={(event) => (event.preventDefault(), addColumn())}>
          <input aria-label="Name of a new column" placeholder="Name of a new column" value={newColumn} onChange={(event) => setNewColumn(event.target.value)} />
          <button className="button" disabled={!newColumn.trim()}>
            Add column
          </button>
        </form>
      )}
    </Dialog>
  );
}
