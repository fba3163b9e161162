import { useState } from "react";
import { Icon } from "../shared/Icon";
import { mostTelling, PartyState, Retry, standingOf } from "./parts";
import { addressOf, type Party, type Product } from "./types";

const AT_FIRST = 8;

function Parties({ parties, retries }: { parties: Party[]; retries?: boolean }) {
  const [most, setMost] = useState(AT_FIRST);
  if (!parties.length) return <span className="muted">None</span>;
  return (
    <ul className="parties">
      {mostTelling(parties, most).map((party) => (
        <li key={party.name}>
          <div className="row">
            <a href={addressOf(party)}>{party.name}</a>
            <PartyState party={party} />
            {retries && <Retry party={party} />}
          </div>
          {retries && party.reason && <p className="muted small">{party.reason}</p>}
        </li>
      ))}
      {parties.length > most && (
        <li>
          <button type="button" className="button small" onClick={() => setMost(most * 10)}>
            {(parties.length - most).toLocaleString()} more
          </button>
        </li>
      )}
    </ul>
  );
}

export function ProductList({ products }: { products: Product[] }) {
  return (
    <table className="table product-list">
      <thead>
        <tr>
          <th>Product</th>
          <th>Producers</th>
          <th>Consumers</th>
        </tr>
      </thead>
      <tbody>
        {products.map((product) => {
          const [state, standing] = standingOf(product);
          return (
            <tr key={product.name}>
              <td>
                <div className="row">
                  <strong>{product.name}</strong>
                  <span className="badge" data-state={state}>
                    <Icon name={`state-${state}`} />
                    {standing}
                  </span>
                </div>
                {!product.available && <p className="muted small">{product.producers.length ? `${product.held_by}.` : "Add it to a block's “Produces”, and save that workflow."}</p>}
              </td>
              <td>
                <Parties parties={product.producers} retries />
              </td>
              <td>
                <Parties parties={product.consumers} />
              </td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
