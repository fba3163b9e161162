import { useState } from "react";
import { api } from "../shared/api";
import { DataTable, type Sort } from "../shared/DataTable";
import { Chart } from "./Chart";
import { Download } from "./Download";
import { counted, routeOf } from "./format";
import { Nothing } from "./parts";
import type { Data } from "./types";

const SHOWN_CHARACTERS = 100_000;
const ERASED = <Nothing icon="trash-2">This was erased with a participant's answers. Run the workflow again to rebuild it from the answers that remain.</Nothing>;
const REMOVED = <Nothing icon="trash-2">This old output was removed to save space. A rerun computes it again. The run's answers and results are kept.</Nothing>;

function chartOf(value: unknown) {
  const chart = (value as { chart?: unknown } | null)?.chart;
  const isSpec = typeof chart === "object" && chart !== null && !Array.isArray(chart);
  return isSpec && Object.keys(value as object).length === 1 ? chart : null;
}

function Json({ data }: { data: Data }) {
  const text = data.preview ?? JSON.stringify(data.value, null, 2);
  const isCut = data.preview !== undefined || text.length > SHOWN_CHARACTERS;
  return (
    <div className="run-scroll stack tight" tabIndex={0}>
      {isCut && <p className="callout">This value has {counted(data.size, "byte")}, so only its start is shown. Download it to see the whole.</p>}
      <pre className="code">{text.slice(0, SHOWN_CHARACTERS)}</pre>
    </div>
  );
}

type Props = { runId: number; label: string; kind: "port" | "input"; values: Data[]; version?: number };

/** A block's inputs or outputs, one at a time. A new `version` loads the rows again. */
export function DataView({ runId, label, kind, values, version }: Props) {
  const [chosen, choose] = useState<string>();
  const data = values.find(({ name }) => name === chosen) ?? values[0];
  const query = { label, [kind]: data.name };
  const chart = chartOf(data.value);
  const key = `${data.name} ${data.hash}`;

  async function loadRows(offset: number, limit: number, sort: Sort) {
    const order: Record<string, string> = sort ? { sort: sort.column, descending: String(sort.descending) } : {};
    const url = routeOf(runId, "rows", { ...query, ...order, offset: String(offset), limit: String(limit) });
    return (await api.get<{ results: Record<string, unknown>[] }>(url)).results;
  }

  const gone = data.is_erased ? ERASED : data.is_removed ? REMOVED : null;
  if (gone && values.length === 1) return gone;
  return (
    <div className="run-fill">
      <div className="run-toolbar">
        {values.length > 1 ? (
          <select aria-label={kind === "port" ? "Port" : "Input"} value={data.name} onChange={(event) => choose(event.target.value)}>
            {values.map(({ name, row_count }) => (
              <option key={name} value={name}>
                {row_count === null ? name : `${name} (${row_count.toLocaleString()})`}
              </option>
            ))}
          </select>
        ) : (
          kind === "input" && <strong className="truncate">{data.name}</strong>
        )}
        <span className="muted small grow truncate">{data.columns ? `${counted(data.row_count!, "row")} · ${counted(data.columns.length, "column")}` : chart ? "Chart" : "JSON value"}</span>
        {!gone && <Download runId={runId} query={query} isTable={Boolean(data.columns)} isChart={Boolean(chart)} />}
      </div>
      {gone ? (
        gone
      ) : data.columns ? (
        <DataTable key={key} label={`${kind === "port" ? "Output" : "Input"} of ${label} in run ${runId}`} columns={data.columns} rowCount={data.row_count!} loadRows={loadRows} version={version} sortable />
      ) : chart ? (
        <div className="run-scroll">
          <Chart key={key} spec={chart} />
        </div>
      ) : (
        <Json data={data} />
      )}
    </div>
  );
}
