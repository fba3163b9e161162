import { useEffect, useState } from "react";
import { api, errorMessage } from "../../shared/api";

/** What a GET gives, once it has. Null asks for nothing. */
export function useLoaded<Data>(url: string | null): { data?: Data; error?: string } {
  const [loaded, setLoaded] = useState<{ url?: string; data?: Data; error?: string }>({});
  useEffect(() => {
    if (!url) return;
    const request = new AbortController();
    api.get<Data>(url, { signal: request.signal }).then(
      (data) => setLoaded({ url, data }),
      (error) => request.signal.aborted || setLoaded({ url, error: errorMessage(error) }),
    );
    return () => request.abort();
  }, [url]);
  return loaded.url === url ? loaded : {};
}
