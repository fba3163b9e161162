import { watchFilters } from "../runs/filters";
import "../runs/list.css";
import { keepLive } from "../runs/liveList";

const filters = document.querySelector<HTMLFormElement>("#run-filters");

for (const list of document.querySelectorAll<HTMLElement>("[data-live-runs]")) {
  const refresh = keepLive(list);
  if (!filters) continue;
  watchFilters(filters, (query) => {
    list.dataset.liveRuns = `/runs/table/?${query}`;
    refresh();
  });
}
