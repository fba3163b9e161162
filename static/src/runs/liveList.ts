import { formatTime } from "../shared/format";
import { CONNECTION_TEXT, follow } from "./socket";

const PAUSE_MS = 400;

/** Changes only what differs, so that focus, selection and a click under way survive. */
function patch(old: Element, fresh: Element) {
  if (old.isEqualNode(fresh)) return;
  const alike = old.cloneNode().isEqualNode(fresh.cloneNode()) && old.childNodes.length === fresh.childNodes.length;
  if (!alike) return old.replaceWith(fresh);
  const parts = [...fresh.childNodes];
  [...old.childNodes].forEach((child, index) => {
    const part = parts[index];
    if (child instanceof Element && part instanceof Element) patch(child, part);
    else if (!child.isEqualNode(part)) child.replaceWith(part);
  });
}

async function redraw(list: HTMLElement) {
  const url = list.dataset.liveRuns!;
  const response = await fetch(url, { redirect: "error" });
  if (!response.ok) return;
  const fresh = list.cloneNode() as HTMLElement;
  fresh.innerHTML = await response.text();
  if (url !== list.dataset.liveRuns) return;
  for (const time of fresh.querySelectorAll("time")) time.textContent = formatTime(time.dateTime);
  const focused = list.contains(document.activeElement) && document.activeElement!.getAttribute("href");
  if (fresh.childNodes.length === list.childNodes.length) patch(list, fresh);
  else list.replaceChildren(...fresh.childNodes);
  if (focused) list.querySelector<HTMLElement>(`a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

/** Redraws the list whenever a run changes, one request at a time. Gives the function that asks for a redraw. */
export function keepLive(list: HTMLElement) {
  let wanted = false;
  let busy = false;
  async function refresh() {
    wanted = true;
    if (busy) return;
    busy = true;
    while (wanted && !document.hidden) {
      wanted = false;
      await redraw(list).catch(() => {}); // the socket's next connection asks again
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    busy = false;
  }
  document.addEventListener("visibilitychange", () => wanted && refresh());

  const project = Number(list.dataset.project);
  follow<{ project: number }>(
    () => list.dataset.socket ?? "/ws/runs/",
    (runs, isFirst) => (isFirst || runs.some((run) => !project || run.project === project)) && refresh(),
    (state) => {
      for (const badge of document.querySelectorAll<HTMLElement>("[data-connection]")) {
        badge.hidden = state === "open";
        badge.lastElementChild!.textContent = CONNECTION_TEXT[state];
      }
    },
  );
  return refresh;
}
