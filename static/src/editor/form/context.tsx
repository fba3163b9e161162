import { createContext, useContext } from "react";
import type { Problem } from "../store";
import type { Schema } from "./schema";

export type Path = (string | number)[];
export type FieldProps = {
  schema: Schema;
  value: unknown;
  path: Path;
  label: string;
  required?: boolean;
  /** The label is for screen readers only. */
  bare?: boolean;
  /** Undefined means "use the default". `path` is that of the field typed in, by which typing is undone together. */
  onChange: (value: unknown, path?: Path) => void;
};

/** The problems' locations start at the form's own value. */
export const FormContext = createContext({ root: {} as Schema, problems: [] as Problem[], columns: [] as string[], inputs: [] as string[], language: "" });

/** The problems at a path, and those below it unless `drawn` says that a field there shows them. */
export function useProblems(path: Path, drawn: (key: string | number) => boolean = () => false) {
  return useContext(FormContext).problems.filter(
    ({ location }) => path.every((key, index) => location[index] === key) && (location.length === path.length || !drawn(location[path.length])),
  );
}

export function Message({ text }: { text: string }) {
  return <>{text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

export function Problems({ id, problems }: { id?: string; problems: Problem[] }) {
  if (!problems.length) return null;
  // At its field, a message need not start with the field's path.
  const short = (message: string) => message.replace(/^`[^`]*`: /, "");
  return (
    <ul id={id} className="errorlist">
      {problems.map(({ message }, index) => (
        <li key={index}>
          <Message text={short(message)} />
        </li>
      ))}
    </ul>
  );
}
