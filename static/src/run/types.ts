import type { State } from "../shared/StateBadge";

export type Failure = { message: string; line: number | null; source: string };
export type Progress = { done: number; total: number; link?: string | null; invitation?: string; study?: number; answers_collected?: number; answers_reused?: number; answers_missing?: number; rounds?: number; settled?: boolean | null };

/** Times are Unix seconds. */
export type BlockView = {
  state: State;
  phase: string;
  cached: boolean;
  attempts: number;
  error: Failure | null;
  entry: number | null;
  rows: number | null;
  progress: Progress | null;
  started_at: number | null;
  ended_at: number | null;
  /** What the block waits for. */
  reason?: string | null;
  /** Its reason is why no worker has taken it, which comes from the list of ready steps and not from events. */
  queued?: boolean;
  held: boolean;
  log_length: number;
};
export type RunView = { state: State; steps: number; steps_done: number; steps_ready: number; ended_at: number | null };

/** An event, or a snapshot, which is an event that names every block. */
export type RunEvent = { number: number; run: RunView; blocks: Record<string, BlockView> };
export type Run = RunEvent & { id: number; project: number; source: string; started_at: string; parent: number | null };

export type Block = { label: string; type: string; title: string; ports: string[]; position: [number, number] | null; produces: string[]; requires: string[]; group: string };
export type Graph = {
  blocks: Block[];
  arcs: { source: string; port: string; target: string }[];
  notes: { text: string; position: [number, number]; size: [number, number] | null }[];
};

/** A table has `columns`; any other value has `value`, or `preview` where it is too large to send. */
export type Data = { name: string; hash: string; size: number; row_count: number | null; columns?: string[]; value?: unknown; preview?: string; is_erased?: boolean; is_removed?: boolean };
export type Attempt = { number: number; phase: string; result: string; started_at: number; ended_at: number; error: Failure | null; log: string };
export type Details = {
  params: Record<string, unknown>;
  options: Record<string, unknown>;
  attempts: Attempt[];
  log: string;
  inputs: Data[];
  outputs: Data[];
  rounds: { number: number; child: number; state: State }[];
  decisions: { approved: boolean; by: string | null; comment: string; decided_at: string }[];
  cache: { cached: boolean; reasons: { code: string; text: string }[]; run: number | null; clearable: boolean };
};
