import { Icon } from "./Icon";

export type State = "not_started" | "running" | "waiting" | "finished" | "failed" | "skipped" | "suspended" | "cancelled";

export const stateLabel = (state: State) => state[0].toUpperCase() + state.slice(1).replace("_", " ");

export function StateBadge({ state }: { state: State }) {
  return (
    <span className="badge" data-state={state}>
      <Icon name={`state-${state}`} />
      {stateLabel(state)}
    </span>
  );
}
