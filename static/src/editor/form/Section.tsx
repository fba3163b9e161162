import { type ReactNode, useContext, useEffect, useState } from "react";
import { Icon } from "../../shared/Icon";
import { type FieldProps, FormContext, Message, useProblems } from "./context";
import { asList, asText, isMapping } from "./schema";

/** Many optional settings, folded away until they are wanted or wrong. */
export function Section({ schema, value, path, label, children }: FieldProps & { children: ReactNode }) {
  const isWrong = useProblems(path).length > 0;
  const [isOpen, setOpen] = useState(isWrong);
  useEffect(() => void (isWrong && setOpen(true)), [isWrong]);
  const [form, settings] = [useContext(FormContext), isMapping(value) ? value : {}];
  const count = Object.keys(settings).length;
  // Rules beside questions are about their answers, not about the items' columns.
  const asked = schema.properties?.questions && asList(settings.questions).filter(isMapping).map(({ name }) => asText(name));
  return (
    <details className="form-section" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
        <span className="grow">
          <strong>{label}</strong>
          {schema.description && <span className="helptext"><Message text={schema.description} /></span>}
        </span>
        {isWrong ? <span className="badge danger">Problem</span> : count > 0 && <span className="badge">{count} set</span>}
      </summary>
      <FormContext value={asked ? { ...form, columns: asked } : form}>{children}</FormContext>
    </details>
  );
}
