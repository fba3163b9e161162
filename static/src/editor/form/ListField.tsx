import { type ReactNode, useContext, useRef } from "react";
import { Icon } from "../../shared/Icon";
import { freeLabel } from "../drawing";
import { IconButton } from "../IconButton";
import { type FieldProps, FormContext, Message, Problems, useProblems } from "./context";
import { Field } from "./Field";
import { asList, blank, entriesOf, memberFor, memberName, resolve, type Schema, tagsOf } from "./schema";

export function Reorder<Item>({ items, index, name, onChange }: { items: Item[]; index: number; name: string; onChange: (items: Item[]) => void }) {
  const swap = (other: number) => onChange(items.with(index, items[other]).with(other, items[index]));
  return (
    <span className="reorder">
      {items.length > 1 && (
        <>
          <IconButton icon="chevron-up" label={`Move ${name} up`} disabled={index === 0} onClick={() => swap(index - 1)} />
          <IconButton icon="chevron-down" label={`Move ${name} down`} disabled={index === items.length - 1} onClick={() => swap(index + 1)} />
        </>
      )}
      <IconButton icon="x" label={`Remove ${name}`} onClick={() => onChange(items.toSpliced(index, 1))} />
    </span>
  );
}

type GroupProps = FieldProps & { drawn: (key: string | number) => boolean; additions: [name: string, add: () => void][]; children: ReactNode };

function Group({ schema, path, label, drawn, additions, children }: GroupProps) {
  const rows = useRef<HTMLDivElement>(null);
  const focusLast = () => requestAnimationFrame(() => rows.current?.lastElementChild?.querySelector<HTMLElement>("input, select, textarea")?.focus());
  return (
    <fieldset className="form-list">
      <legend>{label}</legend>
      {schema.description && <p className="helptext"><Message text={schema.description} /></p>}
      <div ref={rows} className="form-rows">{children}</div>
      <Problems problems={useProblems(path, drawn)} />
      <div className="additions">
        {additions.map(([name, add]) => (
          <button key={name} type="button" className="button small" aria-label={name === "Add" ? `Add to ${label}` : undefined} onClick={() => (add(), focusLast())}>
            <Icon name="plus" />
            {name}
          </button>
        ))}
      </div>
    </fieldset>
  );
}

export function ListField(props: FieldProps) {
  const { schema, value, path, label, onChange } = props;
  const { root } = useContext(FormContext);
  const item: Schema = { ...(schema.widget?.match(/^(column|product)$/) && { widget: schema.widget }), ...resolve(schema.items ?? {}, root) };
  const items = asList(value ?? schema.default);
  const kinds = item.oneOf?.filter((member) => tagsOf(member).length) ?? [];
  const append = (kind: Schema) => () => onChange([...items, blank(kind, root)]);
  const additions: GroupProps["additions"] = kinds.length ? kinds.map((kind) => [memberName(kind), append(kind)]) : [["Add", append(item)]];
  const isCard = kinds.length > 0 || Object.keys(item.properties ?? {}).length > 2;
  return (
    <Group {...props} drawn={(key) => typeof key === "number" && key < items.length} additions={additions}>
      {items.map((each, index) => {
        const kind = memberFor(kinds, each);
        const name = kind ? `${index + 1}. ${memberName(kind)}` : `${label.replace(/ies$/, "y").replace(/s$/, "")} ${index + 1}`;
        const field = <Field bare required schema={item} value={each} path={[...path, index]} label={name} onChange={(changed, at) => onChange(items.with(index, changed), at)} />;
        const buttons = <Reorder items={items} index={index} name={name} onChange={(changed) => onChange(changed)} />;
        if (!isCard) return <div key={index} className="form-row">{field}{buttons}</div>;
        return (
          <div key={index} className="form-card" role="group" aria-label={name}>
            <div className="row spread"><strong className="small">{name}</strong>{buttons}</div>
            {field}
          </div>
        );
      })}
    </Group>
  );
}

export function MapField(props: FieldProps) {
  const { schema, value, path, label, onChange } = props;
  const { root } = useContext(FormContext);
  const member = typeof schema.additionalProperties === "object" ? schema.additionalProperties : {};
  const entries = entriesOf(value ?? schema.default);
  const names = new Set(entries.map(([name]) => name));
  const write = ($entries: typeof entries, at?: FieldProps["path"]) => onChange({ $entries }, at);
  const add = () => write([...entries, [freeLabel("name", names).replace(" ", "_"), blank(member, root)]]);
  const offered = Object.entries(schema.names ?? {}).filter(([name]) => !names.has(name));

  function rename(field: HTMLInputElement, index: number) {
    if (names.has(field.value)) field.value = entries[index][0];
    else write(entries.with(index, [field.value, entries[index][1]]));
  }

  return (
    <Group {...props} drawn={(key) => names.has(String(key))} additions={schema.names ? [] : [["Add", add]]}>
      {offered.length > 0 && (
        <select aria-label={`Add to ${label}`} value="" onChange={(event) => write([...entries, offered[Number(event.target.value)]])}>
          <option value="">Choose one to change…</option>
          {offered.map(([name, usual], index) => <option key={name} value={index}>{usual}</option>)}
        </select>
      )}
      {entries.map(([name, each], index) => (
        <div key={index} className="form-row">
          <input key={name} className="map-key" aria-label={`Name ${index + 1} in ${label}`} defaultValue={name} onBlur={(event) => rename(event.target, index)} />
          <Field bare required schema={member} value={each} path={[...path, name]} label={`Value of ${name}`} onChange={(changed, at) => write(entries.with(index, [name, changed]), at)} />
          <IconButton icon="x" label={`Remove ${name}`} onClick={() => write(entries.toSpliced(index, 1))} />
        </div>
      ))}
    </Group>
  );
}
