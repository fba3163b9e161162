import { type ChangeEvent, lazy, Suspense, useContext, useId, useState } from "react";
import { declarersOf } from "../drawing";
import { state } from "../store";
import { ConnectionPicker } from "./ConnectionPicker";
import { type FieldProps, FormContext, Message, Problems, useProblems } from "./context";
import { asNumber, asText, words } from "./schema";

const CodeEditor = lazy(() => import("./CodeEditor"));

/** For a setting with no declared type, which may hold any JSON. */
function asAnything(text: string): unknown {
  if (!/^(\[|\{|true$|false$)/.test(text)) return asNumber(text);
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** The project's products and this drawing's, which holds the name being typed too. */
const otherProducts = (typed: string) =>
  [...new Set([...(state.products?.keys() ?? []), ...declarersOf(state.drawing).flatMap(({ produces, requires }) => [...produces, ...requires])])].filter((name) => name !== typed);

export function ScalarField({ schema, value, path, label, required, bare, onChange }: FieldProps) {
  const id = useId();
  const { columns } = useContext(FormContext);
  const problems = useProblems(path);
  const [typed, setTyped] = useState<{ text: string; value: unknown } | null>(null);
  const isNumber = schema.type === "integer" || schema.type === "number";
  const text = typed && typed.value === value ? typed.text : asText(value);
  const common = { id, "aria-invalid": problems.length > 0, "aria-describedby": `${id}-problems ${id}-help` };
  const choices = schema.enum ?? ("const" in schema ? [schema.const] : schema.type === "boolean" ? [true, false] : null);
  const isCheckbox = schema.type === "boolean" && schema.default !== null && (value === undefined || typeof value === "boolean");

  function type(text: string) {
    const value = text === "" && !required ? undefined : isNumber ? asNumber(text) : schema.type ? text : asAnything(text);
    setTyped({ text, value });
    onChange(value, path);
  }
  const typing = { ...common, value: text, placeholder: asText(schema.default), title: schema.description, onChange: (event: ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) => type(event.target.value) };

  function control() {
    if (schema.connections) return <ConnectionPicker names={schema.connections} chosen={text} control={common} onChoose={onChange} />;
    if (choices) {
      const current = value ?? schema.default ?? null;
      // A file may spell a choice in another way that the server accepts, such as ">" for greater_than.
      const options = [...new Set([...(schema.default === null ? [null] : []), ...choices, current])];
      const name = (option: unknown) => (option === null ? "Default" : typeof option === "boolean" ? (option ? "Yes" : "No") : (schema.titles?.[asText(option)] ?? words(asText(option))));
      return (
        <select {...common} value={options.indexOf(current)} onChange={(event) => onChange(options[Number(event.target.value)] ?? undefined)}>
          {options.map((option, index) => <option key={index} value={index}>{name(option)}</option>)}
        </select>
      );
    }
    if (schema.format === "date" && /^(\d{4}-\d\d-\d\d)?$/.test(text)) return <input type="date" max="9999-12-31" {...typing} />;
    if (schema.widget === "code") {
      return (
        <Suspense fallback={<pre className="code">{text}</pre>}>
          <CodeEditor label={label} text={text} problems={problems} onChange={type} />
        </Suspense>
      );
    }
    if (schema.widget === "textarea" || (schema.maxLength ?? 0) > 5000 || text.includes("\n")) return <textarea rows={4} {...typing} />;
    const suggested = schema.widget === "column" ? columns : schema.widget === "product" ? otherProducts(text) : null;
    if (!suggested) return <input autoComplete="off" inputMode={isNumber ? "decimal" : undefined} {...typing} />;
    return (
      <>
        <input autoComplete="off" list={`${id}-names`} {...typing} placeholder={asText(schema.default) || words(schema.widget!)} />
        <datalist id={`${id}-names`}>{suggested.map((name) => <option key={name} value={name} />)}</datalist>
      </>
    );
  }

  return (
    <div className="field">
      {isCheckbox ? (
        <label>
          <input type="checkbox" {...common} checked={Boolean(value ?? schema.default)} onChange={(event) => onChange(event.target.checked)} />
          {label}
        </label>
      ) : (
        <>
          <label htmlFor={id} className={bare ? "visually-hidden" : undefined}>{label}</label>
          {control()}
        </>
      )}
      <Problems id={`${id}-problems`} problems={problems} />
      {schema.description && !bare && <p id={`${id}-help`} className="helptext"><Message text={schema.description} /></p>}
    </div>
  );
}
