/** Uploads a bundle, and shows its replay's verdict once that has ended. */
import { api, errorMessage } from "../shared/api";

const PAUSE = 1000;

async function upload(form: HTMLFormElement): Promise<void> {
  const status = form.querySelector("#import-status")!;
  const button = form.querySelector("button")!;
  button.disabled = true;
  status.className = "muted";
  status.textContent = "Uploading and checking the bundle…";
  try {
    const run = await api.post<{ id: number }>("/api/bundles/", new FormData(form));
    location.assign(`/runs/${run.id}/bundle/`);
  } catch (error) {
    status.className = "callout error";
    status.textContent = errorMessage(error);
  } finally {
    button.disabled = false;
  }
}

async function reloadOnceEnded(run: string): Promise<void> {
  const found = await api.get<{ ended_at: string | null }>(`/api/runs/${run}/`).catch(() => null);
  if (found?.ended_at) location.reload();
  else setTimeout(reloadOnceEnded, PAUSE, run);
}

const form = document.querySelector<HTMLFormElement>("#import-bundle");
form?.addEventListener("submit", (event) => {
  event.preventDefault();
  void upload(form);
});

const replay = document.getElementById("verdict")?.dataset.run;
if (replay) void reloadOnceEnded(replay);
