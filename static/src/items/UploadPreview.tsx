import { Value } from "../shared/table/Value";
import { Callout } from "./controls";
import { cellOf, type ItemColumn, type Row } from "./project";

export type Preview = {
  id: number;
  row_count: number;
  staged_count: number;
  columns: ItemColumn[];
  rows: Row[];
  notes: string[];
  sheets: string[];
  sheet: string;
  encoding: string;
  changes: { added: string[]; missing: string[]; retyped: string[] };
  item_count: number;
  items_revision: number;
};

const SHOWN_COLUMNS = 100;

export function PreviewTable({ preview }: { preview: Preview }) {
  const columns = preview.columns.slice(0, SHOWN_COLUMNS);
  const hidden = preview.columns.length - columns.length;
  return (
    <>
      <div className="card flush preview-table" role="region" aria-label="First rows" tabIndex={0}>
        <table className="table">
          <thead>
            <tr>
              {columns.map(({ name, kind }) => (
                <th key={name}>
                  {name} <span className={kind === "number" ? "badge info" : "badge"}>{kind}</span>
                </th>
              ))}
              {hidden > 0 && <th>and {hidden.toLocaleString()} more</th>}
            </tr>
          </thead>
          <tbody>
            {preview.rows.map((row, index) => (
              <tr key={index}>
                {columns.map(({ name }) => (
                  <td key={name}>
                    <Value value={cellOf(row, name)} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Remarks tone="info" label="How the file was read" lines={preview.notes} />
      {!preview.columns.some(({ name }) => ["id", "item"].includes(name.toLowerCase())) && (
        <p className="helptext">
          No column is called “id” or “item”, so results will name each item by a hash of its row. To use names of your own, call their column “id”.
        </p>
      )}
    </>
  );
}

export function ColumnChanges({ preview: { changes } }: { preview: Preview }) {
  const groups: [string, string[]][] = [
    ["New in this file", changes.added],
    ["In the existing items, but not in this file", changes.missing],
    ["Of another type than in the existing items", changes.retyped],
  ];
  const lines = groups.filter(([, names]) => names.length).map(([label, names]) => `${label}: ${names.map((name) => `“${name}”`).join(", ")}.`);
  return <Remarks tone="warning" label="How the columns differ" lines={lines} />;
}

function Remarks({ tone, label, lines }: { tone: "info" | "warning"; label: string; lines: string[] }) {
  if (!lines.length) return null;
  return (
    <Callout tone={tone}>
      <ul className="remarks" aria-label={label} tabIndex={0}>
        {lines.map((line, index) => (
          <li key={index}>{line}</li>
        ))}
      </ul>
    </Callout>
  );
}
