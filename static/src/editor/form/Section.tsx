import { type ReactNode, useEffect, useState } from "react";
import { Icon } from "../../shared/Icon";
import { type FieldProps, Message, useProblems } from "./context";
import { isMapping } from "./schema";

/** Many optional settings, folded away until they are wanted or wrong. */
export function Section({ schema, value, path, label, children }: FieldProps & { children: ReactNode }) {
  const isWrong = useProblems(path).length > 0;
  const [isOpen, setOpen] = useState(isWrong);
  useEffect(() => void (isWrong && setOpen(true)), [isWrong]);
  const count = isMapping(value) ? Object.keys(value).length : 0;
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
      {children}
    </details>
  );
}
