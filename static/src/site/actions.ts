import { confirmAction } from "../shared/confirm";
import { onClick } from "../shared/dom";
import { copyText } from "../shared/toast";

onClick("[data-copy]", (button) => copyText(button.dataset.copy!));
onClick("[data-open]", (button) => (document.getElementById(button.dataset.open!) as HTMLDialogElement).showModal());
onClick("[data-close]", (button) => button.closest("dialog")?.close());

// Replacing the history entry drops its form, so a reload or the Back button does not send that again.
const address = document.querySelector<HTMLElement>("[data-address]")?.dataset.address;
if (address) history.replaceState(null, "", address);

let confirmed: HTMLFormElement | null = null;

document.addEventListener(
  "submit",
  async (event) => {
    const form = event.target as HTMLFormElement;
    const button = event.submitter;
    const question = button?.dataset.confirm ?? form.dataset.confirm;
    if (!question || form === confirmed) return;
    event.preventDefault();
    event.stopPropagation();
    if (!(await confirmAction(question, button?.textContent?.trim() || button?.ariaLabel || undefined))) return;
    confirmed = form;
    form.requestSubmit(button);
    confirmed = null;
  },
  { capture: true },
);
