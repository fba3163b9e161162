import { useEffect, useReducer, useRef, useState } from "react";
import { api, errorMessage } from "../shared/api";
import { routeOf } from "./format";
import type { Details } from "./types";

/** A block's details, loaded again when `version` changes, one request at a time. The old ones stay in view meanwhile. */
export function useDetails(runId: number, label: string, version = "") {
  const [loaded, setLoaded] = useState<{ details?: Details; error?: string }>({});
  const [attempt, reload] = useReducer((count: number) => count + 1, 0);
  const queue = useRef(Promise.resolve());
  useEffect(() => {
    let isOvertaken = false;
    queue.current = queue.current.then(async () => {
      if (isOvertaken) return;
      try {
        setLoaded({ details: await api.get<Details>(routeOf(runId, "block", { label }), { signal: AbortSignal.timeout(60_000) }) });
      } catch (error) {
        setLoaded(({ details }) => ({ details, error: errorMessage(error) }));
      }
    });
    return () => void (isOvertaken = true);
  }, [runId, label, version, attempt]);
  return { ...loaded, reload };
}
