import { useContext, useId, useRef, useState } from "react";
import { Icon } from "../../shared/Icon";
import { type FieldProps, FormContext, Message, Problems, useProblems } from "../form/context";
import { Properties } from "../form/Field";
import { Reorder } from "../form/ListField";
import { asList, asText, blank, isMapping, type Mapping, memberFor, memberName, resolve, type Schema, tagsOf, withKey } from "../form/schema";
import { IconButton } from "../IconButton";

const OPEN_UP_TO = 3; // a longer list starts folded

export const kindsOf = (list: Schema, root: Schema) => resolve(list.items ?? {}, root).oneOf ?? [];
export const isQuestion = (kind: Schema) => tagsOf(kind).some(([name]) => name === "ask");
const nameOf = (part: unknown) => (isMapping(part) ? asText(part.name) : "");
const summaryOf = (part: Mapping) => asText(part.question || part.name || part.column || part.text || part.left);

/** Some of a part's settings, in the given order. */
function Settings({ names, ...props }: FieldProps & { names: string[]; foreign: string[] }) {
  const { properties = {} } = props.schema;
  const schema = { ...props.schema, properties: Object.fromEntries(names.map((name) => [name, properties[name]])) };
  return <Properties {...props} schema={schema} />;
}

function PartForm({ earlier, ...props }: FieldProps & { earlier: string[] }) {
  const form = useContext(FormContext);
  const [unfolded, unfold] = useState(false);
  const part = props.value as Mapping;
  const settings = Object.entries(props.schema.properties ?? {});
  const advanced = settings.filter(([name, setting]) => setting.advanced && name !== "when").map(([name]) => name);
  const folded = [...advanced, "when"];
  const main = settings.map(([name]) => name).filter((name) => !folded.includes(name));
  const keyOf = ({ location }: { location: unknown[] }) => String(location[props.path.length]);
  const about = (names: string[]) => form.problems.filter((problem) => names.includes(keyOf(problem)));
  const isFaulty = useProblems(props.path).some((problem) => folded.includes(keyOf(problem)));
  const chosen = folded.filter((name) => part[name] !== undefined).length;
  const others = Object.keys(part);
  return (
    <>
      <Settings {...props} names={main} foreign={folded} />
      <details open={unfolded || isFaulty} onToggle={(event) => unfold(event.currentTarget.open)}>
        <summary>More settings {chosen > 0 && <span className="badge neutral">{chosen} set</span>}</summary>
        {(unfolded || isFaulty) && (
          <div className="stack tight">
            <FormContext value={{ ...form, problems: about(advanced) }}>
              <Settings {...props} names={advanced} foreign={others} />
            </FormContext>
            <FormContext value={{ ...form, problems: about(["when"]), columns: earlier }}>
              <Settings {...props} names={["when"]} foreign={others} />
            </FormContext>
            {part.when !== undefined && <button type="button" className="button small" onClick={() => props.onChange(withKey(part, "when", undefined))}>Always show it</button>}
          </div>
        )}
      </details>
    </>
  );
}

/** A task's parts, or any other list of questions. */
export function Parts({ schema, value, path, label, onChange }: FieldProps) {
  const { root, problems } = useContext(FormContext);
  const id = useId();
  const rows = useRef<HTMLDivElement>(null);
  const [kinds, parts] = [kindsOf(schema, root), asList(value ?? schema.default)];
  const [open, setOpen] = useState(() => parts.map(() => parts.length <= OPEN_UP_TO));

  function freeName(wanted: string) {
    let name = wanted;
    for (let number = 2; parts.some((part) => nameOf(part) === name); number++) name = `${wanted.replace(/_\d+$/, "")}_${number}`;
    return name;
  }

  function insert(index: number, part: Mapping) {
    onChange(parts.toSpliced(index, 0, part));
    setOpen(parts.map(() => false).toSpliced(index, 0, true));
    requestAnimationFrame(() => rows.current?.children[index]?.querySelector<HTMLElement>("input, select, textarea")?.focus());
  }

  function add(kind: Schema) {
    const part = blank(kind, root) as Mapping;
    if (isQuestion(kind)) return insert(parts.length, { ...part, name: freeName(asText(part.ask)) });
    // People read before they answer.
    const firstQuestion = parts.findIndex((each) => isMapping(each) && "ask" in each);
    insert(firstQuestion < 0 ? parts.length : firstQuestion, part);
  }

  function change(index: number, changed: unknown, at?: FieldProps["path"]) {
    const [from, to] = [nameOf(parts[index]), nameOf(changed)];
    const isShared = parts.some((part, other) => other !== index && nameOf(part) === from);
    // Conditions follow a question that is renamed.
    const follow = (part: unknown) =>
      from !== to && !isShared && isMapping(part) && isMapping(part.when) && part.when.question === from ? { ...part, when: { ...part.when, question: to } } : part;
    onChange(parts.map(follow).with(index, changed), at);
  }

  function rearrange(order: number[]) {
    onChange(order.map((index) => parts[index]));
    setOpen(order.map((index) => open[index] ?? true));
  }

  const menus = [["Show something", kinds.filter((kind) => !isQuestion(kind))], ["Ask something", kinds.filter(isQuestion)]] as const;
  return (
    <fieldset className="form-list">
      <legend>{label}</legend>
      {schema.description && <p className="helptext"><Message text={schema.description} /></p>}
      <div ref={rows} className="form-rows">
        {parts.map((part, index) => {
          const kind = isMapping(part) ? memberFor(kinds, part) : undefined;
          const name = `${index + 1}. ${kind ? memberName(kind) : "Unknown part"}`;
          const at = [...path, index];
          const faults = problems.filter(({ location }) => at.every((key, depth) => location[depth] === key));
          const isOpen = open[index] ?? true;
          return (
            <div key={index} className="form-card part" role="group" aria-label={name}>
              <div className="part-head">
                <button type="button" className="part-title" aria-expanded={isOpen} onClick={() => setOpen(parts.map((_, other) => (other === index ? !isOpen : (open[other] ?? true))))}>
                  <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
                  <strong>{name}</strong>
                  {!isOpen && isMapping(part) && <span className="muted truncate">{summaryOf(part)}</span>}
                  {!isOpen && faults.length > 0 && <span className="badge danger">Incomplete</span>}
                </button>
                {kind && isMapping(part) && <IconButton icon="copy" label={`Duplicate ${name}`} onClick={() => insert(index + 1, isQuestion(kind) ? { ...part, name: freeName(nameOf(part)) } : part)} />}
                <Reorder items={parts.map((_, place) => place)} index={index} name={name} onChange={rearrange} />
              </div>
              {isOpen && !kind && <><code>{asText(part)}</code><Problems problems={faults} /></>}
              {isOpen && kind && (
                <PartForm schema={kind} value={part} path={at} label={name} earlier={parts.slice(0, index).map(nameOf).filter(Boolean)} onChange={(changed, typedAt) => change(index, changed, typedAt)} />
              )}
            </div>
          );
        })}
      </div>
      <Problems problems={useProblems(path, (key) => typeof key === "number" && key < parts.length)} />
      <div className="additions">
        {menus.map(([title, members], menu) => members.length > 0 && (
          <span key={title}>
            <button type="button" className="button small" popoverTarget={`${id}-${menu}`}><Icon name="plus" />{title}</button>
            <div className="menu" id={`${id}-${menu}`} popover="auto">
              {members.map((kind) => (
                <button key={memberName(kind)} type="button" onClick={() => add(kind)}>{memberName(kind)}</button>
              ))}
            </div>
          </span>
        ))}
      </div>
    </fieldset>
  );
}
