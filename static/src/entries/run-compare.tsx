import { createRoot } from "react-dom/client";
import "../run/compare.css";
import "../run/data.css";
import { DataView } from "../run/DataView";
import { Nothing } from "../run/parts";
import { useDetails } from "../run/useDetails";
import { pageData } from "../shared/api";

type Sides = { changed: string[] | null; sides: { run: number; label: string | null }[] };

function Side({ run, label, changed }: { run: number; label: string; changed: string[] }) {
  const { details, error } = useDetails(run, label);
  if (!details) return <p className="run-scroll muted">{error ?? "Loading…"}</p>;
  const params = new Map(Object.entries(details.params));
  const shown = (value: unknown) => (typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "(the default)"));
  return (
    <>
      {changed.length > 0 && (
        <dl className="compare-params" tabIndex={0}>
          {changed.map((name) => (
            <div key={name}>
              <dt className="muted small">{name}</dt>
              <dd>
                <pre>{shown(params.get(name))}</pre>
              </dd>
            </div>
          ))}
        </dl>
      )}
      <div className="compare-output">
        {details.outputs.length ? <DataView runId={run} label={label} kind="port" values={details.outputs} /> : <Nothing icon="table">The block has no output in this run.</Nothing>}
      </div>
    </>
  );
}

const holder = document.getElementById("outputs");
if (holder) {
  const { sides, changed } = pageData<Sides>("sides");
  createRoot(holder).render(
    sides.map(({ run, label }, index) => (
      <div key={index} className="card flush">
        <h2 className="card-header">Run {run}</h2>
        {label === null ? <Nothing icon="ban">This run has no such block.</Nothing> : <Side run={run} label={label} changed={changed ?? []} />}
      </div>
    )),
  );
}
