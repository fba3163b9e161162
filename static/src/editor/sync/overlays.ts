/** What the canvas shows beside the drawing itself: the project's products, and the levels of execution. */
import type { Product } from "../../products/types";
import { api, errorMessage } from "../../shared/api";
import { page, route } from "../page";
import { type Levels, set, state, watch } from "../store";

type Plan = { levels: string[][]; critical_path: string[]; timed_by_run: number | null; seconds: number | null; copies: Record<string, string> };

const PAGE_SIZE = 1000;

async function loadProducts() {
  const all: Product[] = [];
  for (let count = 1; all.length < count; ) {
    const found = await api.get<{ count: number; results: Product[] }>(`/api/projects/${page.project}/products/?limit=${PAGE_SIZE}&offset=${all.length}`).catch(() => null);
    if (!found) return; // saving reports a lost connection
    all.push(...found.results);
    count = found.count;
  }
  const others = ({ producers }: Product) => producers.filter(({ workflow }) => workflow !== page.id).map(({ name, workflow }) => ({ name, href: `/workflows/${workflow}/` }));
  set({ products: new Map(all.map((product) => [product.name, others(product)])) });
}

async function loadLevels() {
  if (!state.showsLevels) return set({ levels: null });
  const drawing = state.stored;
  const levels = await api.get<Plan>(route("plan/")).then((plan): Levels => {
    const [ids, copies] = [new Map(drawing.blocks.map(({ label, id }) => [label, id])), new Map(Object.entries(plan.copies))];
    const idOf = (label: string) => ids.get(copies.get(label) ?? label)!;
    return {
      of: new Map(plan.levels.flatMap((labels, level) => labels.map((label) => [idOf(label), level] as const))),
      count: plan.levels.length,
      path: plan.critical_path,
      critical: new Map(plan.critical_path.map((label, place) => [idOf(label), place])),
      run: plan.timed_by_run,
      seconds: plan.seconds,
    };
  }, errorMessage);
  if (state.showsLevels && drawing === state.stored) set({ levels });
}

export function startOverlays() {
  watch("showsLevels", loadLevels);
  watch("stored", () => state.showsLevels && loadLevels());
  addEventListener("focus", loadProducts);
  loadProducts();
}
