import { routeOf } from "./format";
import type { Details } from "./types";
import { useFetched } from "./useFetched";

export function useDetails(runId: number, label: string, version = "") {
  const { data, ...rest } = useFetched<Details>(routeOf(runId, "block", { label }), version);
  return { details: data, ...rest };
}
