import type { BlockView } from "./types";

export function duration(seconds: number) {
  if (seconds < 0.9995) return `${Math.round(Math.max(seconds, 0) * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(Math.round(seconds) / 60);
  return minutes < 60 ? `${minutes} min ${Math.round(seconds) % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const counted = (count: number, noun: string) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export const took = ({ started_at, ended_at }: BlockView) => (started_at && ended_at ? duration(ended_at - started_at) : "");

export const routeOf = (runId: number, route: string, query: Record<string, string> = {}) => `/api/runs/${runId}/${route}/?${new URLSearchParams(query)}`;
