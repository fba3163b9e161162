import "../schedules/schedule.css";
import { api, errorMessage } from "../shared/api";
import { element } from "../shared/dom";

type Preview = { description: string; local_times: string[] };

const [cron, zone] = ["cron", "time_zone"].map((name) => document.querySelector<HTMLInputElement>(`#schedule [name=${name}]`)!) as [HTMLInputElement, HTMLInputElement];
let latest = 0;
let timer = 0;

async function describe(): Promise<Node[]> {
  if (!cron.value.trim() || !zone.value.trim()) return [element("p", "muted", "Give a cron expression and a time zone.")];
  try {
    const { description, local_times } = await api.get<Preview>(`/api/schedules/preview/?${new URLSearchParams({ cron: cron.value, time_zone: zone.value })}`);
    return [element("strong", "", description), element("ol", "", ...local_times.map((time) => element("li", "", time)))];
  } catch (error) {
    return [element("div", "callout warning", errorMessage(error))];
  }
}

async function show() {
  const mine = ++latest;
  const nodes = await describe();
  if (mine === latest) document.querySelector("#preview")!.replaceChildren(...nodes);
}

cron.oninput = zone.oninput = () => {
  clearTimeout(timer);
  timer = window.setTimeout(show, 150);
};
show();
