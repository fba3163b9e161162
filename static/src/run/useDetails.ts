import { useEffect, useReducer, useState } from "react";
import { api, errorMessage } from "../shared/api";
import { routeOf } from "./format";
import type { Details } from "./types";

/** A block's details, loaded again when `version` changes. The old ones stay in view meanwhile. */
export function useDetails(runId: number, label: string, version = "") {
  const [loaded, setLoaded] = useState<{ details?: Details; error?: string }>({});
  const [attempt, reload] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const request = new AbortController();
    api.get<Details>(routeOf(runId, "block", { label }), { signal: request.signal }).then(
      (details) => setLoaded({ details }),
      (error) => request.signal.aborted || setLoaded(({ details }) => ({ details, error: errorMessage(error) })),
    );
    return () => request.abort();
  }, [runId, label, version, attempt]);
  return { ...loaded, reload };
}
