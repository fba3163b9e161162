import { useSyncExternalStore } from "react";

// What is open lives in the query string (`view`, `block`, `tab`), so that every state of the page can be linked.
const listeners = new Set<() => void>();
const announce = () => listeners.forEach((listener) => listener());
addEventListener("popstate", announce);

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export const useParam = (name: string) => useSyncExternalStore(subscribe, () => new URLSearchParams(location.search).get(name));

export function setParams(changes: Record<string, string | null>) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  history.replaceState(null, "", url);
  announce();
}

export const openBlock = (label: string) => setParams({ block: label, tab: null });
