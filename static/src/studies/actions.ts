import { api, errorMessage } from "../shared/api";
import { confirmAction } from "../shared/confirm";
import { onClick } from "../shared/dom";
import { toast } from "../shared/toast";

type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

const valueOf = (field: Field) => (field.type === "number" && !field.value ? null : field.value);

/** `data-post` sends its button's name and value, after any `data-question`. `data-ask` opens a dialog, whose fields go to `data-url`. */
export function listenForActions(refresh: () => void) {
  onClick("[data-post]", async (button) => {
    const { dataset, textContent, name, value } = button as HTMLButtonElement;
    if (dataset.question && !(await confirmAction(dataset.question, textContent!.trim()))) return;
    await api.post(dataset.post!, name ? { [name]: value } : {}).catch((error) => toast(errorMessage(error), "error"));
    refresh();
  });

  onClick("[data-ask]", ({ dataset }) => {
    const dialog = document.getElementById(dataset.ask!) as HTMLDialogElement;
    const form = dialog.querySelector("form")!;
    const field = form.querySelector<HTMLInputElement | HTMLTextAreaElement>("input:not([type=hidden]), textarea")!;
    form.reset();
    const refusal = dialog.querySelector<HTMLElement>("[role=alert]")!;
    [field.value, refusal.hidden] = [dataset.value ?? "", true];
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (form.ariaBusy) return;
      form.ariaBusy = "true";
      try {
        await api.post(dataset.url!, Object.fromEntries([...form.querySelectorAll<Field>("[name]")].map((each) => [each.name, valueOf(each)])));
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
