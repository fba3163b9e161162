import { createContext, use, useState } from "react";
import { api, errorMessage } from "../shared/api";
import { Icon } from "../shared/Icon";
import { type State, StateBadge } from "../shared/StateBadge";
import { toast } from "../shared/toast";
import type { Party, Product } from "./types";

export const CanEdit = createContext(false);

const isDone = ({ state }: Party) => state === "finished" || state === "skipped";
const hasStopped = (state: State | null) => state === "failed" || state === "cancelled";

export const standingOf = ({ available, producers }: Product): [State, string] =>
  available ? ["finished", "Available"] : !producers.length ? ["failed", "Nobody produces it"] : ["waiting", `Held up: ${producers.filter(isDone).length} of ${producers.length} done`];

/** Of more than `most`, those that are not done come first. */
export const mostTelling = (parties: Party[], most: number) => (parties.length > most ? parties.toSorted((a, b) => Number(isDone(a)) - Number(isDone(b))).slice(0, most) : parties);

export const PartyState = ({ party }: { party: Party }) => (party.run ? <StateBadge state={party.state} /> : <span className="badge">No run for this date</span>);

/** Retries the producer or, where a block before it failed, its run. */
export function Retry({ party }: { party: Party }) {
  const [isBusy, setBusy] = useState(false);
  const canRetry = party.state === "failed" || (!isDone(party) && hasStopped(party.run_state));
  if (!use(CanEdit) || !canRetry) return null;
  async function retry() {
    if (isBusy) return;
    setBusy(true);
    await api.post(`/api/runs/${party.run}/retry/`, party.state === "failed" ? { label: party.label } : {}).catch((error) => toast(errorMessage(error), "error"));
    setBusy(false);
  }
  return (
    <button type="button" className="button small nopan" aria-label={`Retry ${party.name}`} aria-disabled={isBusy} onClick={retry}>
      <Icon name="refresh-cw" />
      Retry
    </button>
  );
}
