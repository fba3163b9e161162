import { createContext, use, useCallback, useEffect, useState, useSyncExternalStore } from "react";
import { type Connection, follow } from "../runs/socket";
import { api } from "../shared/api";
import type { BlockView, Graph, Run, RunEvent, RunView } from "./types";

const OVERVIEW_MS = 150;
const QUIET_MS = 2000;

export const isHeld = (view: BlockView) => view.state === "suspended" || view.held;

// Topics, beside each block's label.
const RUN = Symbol();
const OVERVIEW = Symbol();

/** The run as of its last event. An event redraws only what listens to the blocks that it names. */
export class RunStore {
  readonly id: number;
  readonly projectId: number;
  readonly isLive: boolean;
  readonly isChild: boolean;
  readonly startedAt: number;
  readonly blocks = new Map<string, BlockView>();
  run!: RunView;
  connection: Connection = "open";
  reconnections = 0;
  overview = 0;
  private number = 0;
  private listeners = new Map<string | symbol, Set<() => void>>();
  private overviewAt = -Infinity;
  private overviewTimer = 0;
  private quietTimer = 0;

  constructor(
    run: Run,
    readonly graph: Graph,
    readonly canEdit: boolean,
    readonly publicUrl: string,
    readonly productsUrl: string,
  ) {
    this.id = run.id;
    this.projectId = run.project;
    this.isLive = run.source === "live";
    this.isChild = run.parent !== null;
    this.startedAt = Date.parse(run.started_at) / 1000;
    this.apply([run]);
  }

  connect() {
    document.addEventListener("visibilitychange", () => this.explainWhenQuiet());
    follow<RunEvent>(
      () => `/ws/runs/${this.id}/?after=${this.number}`,
      (events) => this.apply(events),
      (connection) => {
        if (connection === "open" && this.connection !== "open") {
          this.reconnections++;
          this.explainWhenQuiet();
        }
        this.connection = connection;
        this.notify(RUN);
      },
    );
  }

  listen(topic: string | symbol, listener: () => void) {
    if (!this.listeners.has(topic)) this.listeners.set(topic, new Set());
    this.listeners.get(topic)!.add(listener);
    return () => void this.listeners.get(topic)!.delete(listener);
  }

  /** No event tells why a ready step is not running, so ask once, when the run has some and has gone quiet. */
  private explainWhenQuiet() {
    clearTimeout(this.quietTimer);
    if (this.run.steps_ready) this.quietTimer = setTimeout(() => this.explainReadySteps(), QUIET_MS);
  }

  private async explainReadySteps() {
    if (this.connection !== "open" || document.hidden) return;
    const before = new Map(this.blocks);
    const ready = await api.get<{ results: { label: string; code: string; reason: string }[] }>(`/api/ready-steps/?run=${this.id}&limit=1000`).catch(() => null);
    if (!ready) return;
    const reasons = new Map(ready.results.filter(({ code }) => code !== "starting").map(({ label, reason }) => [label, reason]));
    for (const [label, view] of before) {
      const reason = reasons.get(label) ?? "";
      if (view !== this.blocks.get(label) || !(reason || view.queued) || reason === view.reason) continue;
      this.blocks.set(label, { ...view, reason, queued: !!reason });
      this.notify(label);
      this.refreshOverview();
    }
  }

  private apply(events: RunEvent[]) {
    if (!events.length) return;
    for (const { number, run, blocks } of events) {
      this.number = number;
      this.run = run;
      for (const [label, view] of Object.entries(blocks)) {
        this.blocks.set(label, view);
        this.notify(label);
      }
    }
    this.notify(RUN);
    this.refreshOverview();
    this.explainWhenQuiet();
  }

  private refreshOverview() {
    this.overviewTimer ||= setTimeout(
      () => {
        this.overviewTimer = 0;
        this.overviewAt = performance.now();
        this.overview++;
        this.notify(OVERVIEW);
      },
      Math.max(0, this.overviewAt + OVERVIEW_MS - performance.now()),
    );
  }

  private notify(topic: string | symbol) {
    this.listeners.get(topic)?.forEach((listener) => listener());
  }
}

export const StoreContext = createContext<RunStore>(null!);
export const useStore = () => use(StoreContext);

function useTopic<T>(topic: string | symbol, read: (store: RunStore) => T) {
  const store = useStore();
  const subscribe = useCallback((listener: () => void) => store.listen(topic, listener), [store, topic]);
  return useSyncExternalStore(subscribe, () => read(store));
}

export const useBlock = (label: string) => useTopic(label, (store) => store.blocks.get(label)!);
export const useRun = () => useTopic(RUN, (store) => store.run);
export const useRunState = () => useTopic(RUN, (store) => store.run.state);
export const useConnection = () => useTopic(RUN, (store) => store.connection);

/** For what reads every block: it changes after events, but only a few times a second. */
export const useOverview = () => useTopic(OVERVIEW, (store) => store.overview);

/** The time in Unix seconds, with a redraw every second while `ticking`. */
export function useClock(ticking: boolean) {
  const [, setTick] = useState(0);
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => setTick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now() / 1000;
}

/** Text that sums up several blocks. Its reader is drawn again only when that text changes. */
export const useSummary = (read: () => string) => useTopic(OVERVIEW, read);
