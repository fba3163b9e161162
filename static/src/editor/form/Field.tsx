import { useContext } from "react";
import { isQuestion, kindsOf, Parts } from "../designer/Parts";
import { TaskField } from "../designer/TaskField";
import { IconButton } from "../IconButton";
import { type FieldProps, FormContext, Message, Problems, useProblems } from "./context";
import { ListField, MapField } from "./ListField";
import { ScalarField } from "./ScalarField";
import { asText, blank, isMapping, type Mapping, memberFor, memberName, resolve, type Schema, tagsOf, withKey, words } from "./schema";
import { Section } from "./Section";

/** The form for any value, chosen by its schema. */
export function Field(given: FieldProps) {
  const { root } = useContext(FormContext);
  const props = { ...given, schema: resolve(given.schema, root) };
  const { schema } = props;
  if (schema.oneOf) return <UnionField {...props} />;
  if (schema.widget === "task" && props.path.join() === "task") return <TaskField {...props} />;
  if (schema.type === "array") return kindsOf(schema, root).some(isQuestion) ? <Parts {...props} /> : <ListField {...props} />;
  if (schema.type !== "object") return <ScalarField {...props} />;
  if (!schema.properties) return <MapField {...props} />;
  if (props.bare) return <Properties {...props} />;
  const fields = <Properties {...props} onChange={(value, path) => props.onChange(props.required || Object.keys(value as Mapping).length ? value : undefined, path)} />;
  if (props.path.length === 1 && !props.required && Object.keys(schema.properties).length > 3) return <Section {...props}>{fields}</Section>;
  return (
    <fieldset className="form-card">
      <legend>{props.label}</legend>
      {schema.description && <p className="helptext"><Message text={schema.description} /></p>}
      {fields}
    </fieldset>
  );
}

function UnionField(props: FieldProps) {
  const { root } = useContext(FormContext);
  const { oneOf, ...own } = props.schema;
  const member = memberFor(oneOf!, props.value ?? own.default);
  if (!member) return <ScalarField {...props} schema={own} />;
  if (props.bare && tagsOf(member).length) return <Field {...props} schema={member} />;
  // Going back to the default's kind leaves the setting out.
  const choose = (kind: Schema) => props.onChange(!props.required && kind === memberFor(oneOf!, own.default) ? undefined : blank(kind, root));
  return (
    <div className="union">
      <select className="union-kind" aria-label={`Kind of ${props.label}`} value={oneOf!.indexOf(member)} onChange={(event) => choose(oneOf![Number(event.target.value)])}>
        {oneOf!.map((each, index) => <option key={index} value={index}>{memberName(each)}</option>)}
      </select>
      <Field {...props} schema={{ ...member, ...own }} />
    </div>
  );
}

const isSmall = (schema: Schema) => schema.type !== "array" && schema.type !== "object" && !schema.oneOf && !schema.widget?.match(/code|textarea/) && (schema.maxLength ?? 0) < 1000;

/** An object's fields. `foreign` keys belong to another form; any other unknown key is kept, and shown. */
export function Properties({ schema, value, path, label, onChange, foreign = [] }: FieldProps & { foreign?: string[] }) {
  const { root } = useContext(FormContext);
  const tags = new Set(tagsOf(schema).map(([name]) => name));
  const properties = Object.entries(schema.properties ?? {}).filter(([name]) => !tags.has(name));
  // A file may give an object as its main property alone: `yes` for `{value: yes}`.
  const main = schema.required?.[0] ?? properties[0]?.[0];
  const isShort = value !== undefined && value !== null && !isMapping(value);
  const object = (isShort ? { [main]: value } : (value ?? schema.default ?? {})) as Mapping;
  const unknown = Object.keys(object).filter((name) => !Object.hasOwn(schema.properties ?? {}, name) && !foreign.includes(name));
  const problems = useProblems(path, (key) => properties.some(([name]) => name === key) || foreign.includes(String(key)));
  const isRow = typeof path.at(-1) === "number" && !tags.size && properties.length <= 3 && properties.every(([, property]) => isSmall(resolve(property, root)));
  return (
    <div className={isRow ? "properties in-row" : "properties"} role={isRow ? "group" : undefined} aria-label={isRow ? label : undefined}>
      {properties.map(([name, property]) => (
        <Field
          key={name}
          schema={property}
          value={object[name]}
          path={[...path, name]}
          label={!property.title || property.title.toLowerCase() === words(name).toLowerCase() ? words(name) : property.title}
          required={schema.required?.includes(name)}
          onChange={(changed, at) => onChange(isShort && name === main ? changed : withKey(object, name, changed), at)}
        />
      ))}
      {unknown.map((name) => (
        <div key={name} className="row spread unknown-setting">
          <code className="truncate">{name}: {asText(object[name])}</code>
          <IconButton icon="x" label={`Remove ${name}`} onClick={() => onChange(withKey(object, name, undefined))} />
        </div>
      ))}
      <Problems problems={problems} />
    </div>
  );
}
