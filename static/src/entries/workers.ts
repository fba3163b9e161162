import { keepLive } from "../runs/liveList";
import "../runs/workers.css";
import { api, errorMessage } from "../shared/api";
import { onClick } from "../shared/dom";

const REFRESH_MS = 3000; // workers come and go, and limits change, with no event in any run

const refresh = keepLive(document.getElementById("workers")!);
setInterval(refresh, REFRESH_MS);

onClick("[data-queue]", ({ dataset }) => {
  const dialog = document.querySelector<HTMLDialogElement>("#queue-limit")!;
  const [name, most] = dialog.querySelectorAll("input");
  const refusal = dialog.querySelector<HTMLElement>("[role=alert]")!;
  [name.value, most.value, refusal.hidden] = [dataset.queue!, dataset.most!, true];
  dialog.querySelector("form")!.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await api.post("/api/queues/", { name: name.value, max_running: most.value === "" ? null : most.valueAsNumber });
      dialog.close();
      refresh();
    } catch (error) {
      [refusal.textContent, refusal.hidden] = [errorMessage(error), false];
    }
  };
  dialog.showModal();
});
