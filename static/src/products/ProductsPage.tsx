import { useEffect, useState } from "react";
import { setParams, useParam } from "../run/address";
import { counted } from "../run/format";
import { Linked } from "../run/Linked";
import { useFetched } from "../run/useFetched";
import { CONNECTION_TEXT, type Connection, follow } from "../runs/socket";
import { Icon } from "../shared/Icon";
import { fitsOnMap, ProductGraph } from "./ProductGraph";
import { ProductList } from "./ProductList";
import type { ProductMap, Source } from "./types";

const PAGE_SIZE = 100;
const PAUSE_MS = 300;
const HOLDS_SHOWN = 3;
const ASKED = ["date", "source", "seed", "recording", "search", "available", "offset"];

const sourceName = ({ source, seed, recording }: Source) => (source === "live" ? "Live" : `${source === "simulated" ? "Simulated" : `Replayed from ${recording?.slice(0, 6)}`}, seed ${seed}`);
const sourceParams = ({ source, seed, recording }: Source) => ({ source, seed: source === "live" ? null : String(seed), recording });

/** A number that rises whenever one of the project's runs or workflows changes. */
function useNews(project: number) {
  const [news, setNews] = useState(0);
  const [connection, setConnection] = useState<Connection>("open");
  useEffect(() => {
    follow<{ project: number }>(
      () => "/ws/runs/?workflows",
      (changes, isFirst) => (isFirst || changes.some((change) => change.project === project)) && setNews((count) => count + 1),
      setConnection,
    );
  }, [project]);
  return { news, connection };
}

function Choices({ map }: { map: ProductMap }) {
  const show = (date: string | null, source: Source = map) => setParams({ date, ...sourceParams(source), offset: null });
  const day = (label: string, icon: string, date: string | null) => (
    <button type="button" className="button icon-only" aria-label={label} title={label} disabled={!date} onClick={() => show(date)}>
      <Icon name={icon} />
    </button>
  );
  // What is being typed must not be replaced by the answer to an earlier keystroke.
  const [asked, search, available] = [useParam("date"), useParam("search"), useParam("available")];
  const chosen = map.sources.findIndex((each) => sourceName(each) === sourceName(map));
  return (
    <>
      {day("Previous date with runs", "chevron-left", map.previous_date)}
      <input type="date" aria-label="Date" max="2999-12-31" value={asked ?? map.date} onChange={({ target }) => target.value && show(target.value)} />
      {day("Next date with runs", "chevron-right", map.next_date)}
      <select aria-label="Source" value={chosen} onChange={({ target }) => show(asked, map.sources[Number(target.value)])}>
        {map.sources.map((source, index) => (
          <option key={index} value={index}>
            {sourceName(source)}
          </option>
        ))}
      </select>
      <input type="search" aria-label="Find a product" placeholder="Find a product" value={search ?? ""} onChange={({ target }) => setParams({ search: target.value || null, offset: null })} />
      <label className="grow">
        <input type="checkbox" checked={available === "false"} onChange={({ target }) => setParams({ available: target.checked ? "false" : null, offset: null })} /> Only held up
      </label>
    </>
  );
}

function Pager({ count }: { count: number }) {
  const offset = Number(useParam("offset"));
  if (count <= PAGE_SIZE && !offset) return null;
  return (
    <div className="row spread">
      <span className="muted small">
        {(offset + 1).toLocaleString()} to {Math.min(offset + PAGE_SIZE, count).toLocaleString()} of {counted(count, "product")}
      </span>
      <span className="row">
        <button type="button" className="button small" disabled={!offset} onClick={() => setParams({ offset: String(Math.max(0, offset - PAGE_SIZE)) })}>
          Previous
        </button>
        <button type="button" className="button small" disabled={offset + PAGE_SIZE >= count} onClick={() => setParams({ offset: String(offset + PAGE_SIZE) })}>
          Next
        </button>
      </span>
    </div>
  );
}

export function ProductsPage({ project }: { project: number }) {
  const query = new URLSearchParams(ASKED.map((name) => [name, useParam(name) ?? ""]).filter(([, value]) => value));
  const { news, connection } = useNews(project);
  const { data: map, error } = useFetched<ProductMap>(`/api/projects/${project}/products/?${query}`, news, PAUSE_MS);
  const asked = useParam("view");
  const failure = error && connection === "open" && (
    <p className="callout error" role="alert">
      {error} <a href="?">Show the latest date</a>
    </p>
  );
  if (!map) return failure || <p className="muted">Loading…</p>;
  const products = map.results;
  const view = asked ?? (fitsOnMap(products) ? "map" : "list");
  const held = products.filter((product) => !product.available && product.consumers.length);
  const isFiltered = query.has("search") || query.has("available") || query.has("offset");
  return (
    <>
      <div className="row product-tools">
        <Choices map={map} />
        <span role="status">{connection !== "open" && <span className="badge warning">{CONNECTION_TEXT[connection]}</span>}</span>
        {["map", "list"].map((id) => (
          <button key={id} type="button" className="button" aria-pressed={view === id} onClick={() => setParams({ view: id })}>
            <Icon name={id === "map" ? "network" : "list"} />
            {id === "map" ? "Map" : "List"}
          </button>
        ))}
      </div>
      {failure}
      <div className="card flush product-view">
        {!products.length ? (
          <div className="empty">
            <Icon name="package" />
            <h2>{isFiltered ? "No product matches" : "No products yet"}</h2>
            <p>{isFiltered ? "Widen the filters to see the others." : "A product lets a block wait for blocks of other workflows. Fill in “Produces” and “Requires” in a block's general settings, and save."}</p>
          </div>
        ) : view === "list" ? (
          <ProductList products={products} />
        ) : (
          <>
            <div className={`product-holds ${held.length ? "warning" : "success"}`} role="status">
              {held.slice(0, HOLDS_SHOWN).map(({ name, held_by }) => (
                <p key={name} className="truncate" title={held_by}>
                  <strong>{name}</strong> is held up: <Linked text={held_by} />.
                </p>
              ))}
              {held.length > HOLDS_SHOWN && <p>The list has {held.length - HOLDS_SHOWN} more.</p>}
              {!held.length && <p>Every product here that a block requires is available.</p>}
            </div>
            <ProductGraph products={products} />
          </>
        )}
      </div>
      <Pager count={map.count} />
    </>
  );
}
