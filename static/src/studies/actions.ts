import { api, errorMessage } from "../shared/api";
import { confirmAction } from "../shared/confirm";
import { onClick } from "../shared/dom";
import { toast } from "../shared/toast";

/** `data-post` calls the API, after any `data-question`. `data-ask` opens a dialog, whose one field goes to `data-url`. */
export function listenForActions(refresh: () => void) {
  onClick("[data-post]", async ({ dataset, textContent }) => {
    if (dataset.question && !(await confirmAction(dataset.question, textContent!.trim()))) return;
    await api.post(dataset.post!, {}).catch((error) => toast(errorMessage(error), "error"));
    refresh();
  });

  onClick("[data-ask]", ({ dataset }) => {
    const dialog = document.getElementById(dataset.ask!) as HTMLDialogElement;
    const [form, field] = [dialog.querySelector("form")!, dialog.querySelector("input")!];
    const refusal = dialog.querySelector<HTMLElement>("[role=alert]")!;
    [field.value, refusal.hidden] = [dataset.value ?? "", true];
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (form.ariaBusy) return;
      form.ariaBusy = "true";
      try {
        await api.post(dataset.url!, { [field.name]: field.type === "number" && !field.value ? null : field.value });
        if (form.dataset.then) return location.replace(form.dataset.then);
        dialog.close();
        refresh();
      } catch (error) {
        [refusal.textContent, refusal.hidden] = [errorMessage(error), false];
      } finally {
        form.ariaBusy = null;
      }
    };
    dialog.showModal();
    field.select();
  });
}
