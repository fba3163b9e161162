import type { State } from "../shared/StateBadge";

/** A producer or a consumer, in its workflow's latest run for the date. */
export type Party = { name: string; workflow: number | null; run: number | null; run_state: State | null; label: string; state: State; reason: string };
export type Product = { name: string; available: boolean; held_by: string; producers: Party[]; consumers: Party[] };
export type Source = { source: string; seed: number; recording: string | null };
export type ProductMap = Source & { date: string; previous_date: string | null; next_date: string | null; sources: Source[]; count: number; results: Product[] };

export const addressOf = ({ run, label, workflow }: Party) => (run ? `/runs/${run}/?${new URLSearchParams({ block: label })}` : workflow ? `/workflows/${workflow}/` : undefined);
