// People leave a run's page open for hours, and a block that waits for them must not go unseen.
import { api } from "../shared/api";

const REFRESH_MS = 30_000;

const badge = document.querySelector<HTMLElement>("[data-count-url]");

async function refresh() {
  if (!badge || document.hidden) return;
  // While the server is away, the last count stays.
  const count = await api.get<{ text: string }>(badge.dataset.countUrl!).catch(() => null);
  if (!count) return;
  badge.firstElementChild!.textContent = count.text;
  badge.hidden = !count.text;
}

setInterval(refresh, REFRESH_MS);
document.addEventListener("visibilitychange", refresh);
