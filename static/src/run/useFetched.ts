import { useEffect, useReducer, useRef, useState } from "react";
import { api, errorMessage } from "../shared/api";

/** What a route gives, loaded again when `version` changes: one request at a time, `pause` ms apart. The old answer stays in view meanwhile. */
export function useFetched<Data>(url: string | null, version: string | number = "", pause = 0) {
  const [loaded, setLoaded] = useState<{ data?: Data; error?: string }>({});
  const [attempt, reload] = useReducer((count: number) => count + 1, 0);
  const queue = useRef(Promise.resolve());
  useEffect(() => {
    let isOvertaken = false;
    queue.current = queue.current.then(async () => {
      if (isOvertaken || !url) return;
      try {
        setLoaded({ data: await api.get<Data>(url, { signal: AbortSignal.timeout(60_000) }) });
      } catch (error) {
        setLoaded(({ data }) => ({ data, error: errorMessage(error) }));
      }
      if (pause) await new Promise((resolve) => setTimeout(resolve, pause));
    });
    return () => void (isOvertaken = true);
  }, [url, version, attempt, pause]);
  return { ...loaded, reload };
}
