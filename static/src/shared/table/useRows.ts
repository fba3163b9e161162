import { useEffect, useMemo, useReducer, useRef } from "react";
import { errorMessage } from "../api";

export type Sort = { column: string; descending: boolean } | null;
export type LoadRows<Row> = (offset: number, limit: number, sort: Sort) => Promise<Row[]>;

const PAGE_SIZE = 100;
const PAGES_KEPT = 30;
const SETTLE_MS = 40;

/** Keeps the pages that hold rows `first` to `last` loaded, and forgets them all when `source` changes. */
export function useRows<Row>(loadRows: LoadRows<Row>, sort: Sort, source: string, first: number, last: number) {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const [attempt, retry] = useReducer((count: number) => count + 1, 0);
  const cache = useMemo(() => ({ pages: new Map<number, Row[] | null>(), error: "" }), [sort, source, attempt]);
  const load = useRef(loadRows);
  load.current = loadRows;
  const firstPage = Math.floor(first / PAGE_SIZE);
  const lastPage = Math.floor(last / PAGE_SIZE);

  useEffect(() => {
    const { pages } = cache;
    async function fetchPage(page: number) {
      pages.set(page, null);
      try {
        pages.set(page, await load.current(page * PAGE_SIZE, PAGE_SIZE, sort));
      } catch (error) {
        pages.delete(page);
        cache.error = errorMessage(error);
      }
      redraw();
    }
    function fetchVisible() {
      for (const page of pages.keys()) {
        if (pages.size > PAGES_KEPT && (page < firstPage || page > lastPage)) pages.delete(page);
      }
      for (let page = firstPage; page <= lastPage; page++) if (!pages.has(page)) fetchPage(page);
    }
    // Dragging the scrollbar passes thousands of pages that nobody will read.
    const timer = setTimeout(fetchVisible, pages.size ? SETTLE_MS : 0);
    return () => clearTimeout(timer);
  }, [cache, sort, firstPage, lastPage]);

  const rowAt = (index: number) => cache.pages.get(Math.floor(index / PAGE_SIZE))?.[index % PAGE_SIZE];
  return { rowAt, error: cache.error, retry };
}
