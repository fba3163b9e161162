import { element } from "./dom";

/** Ask before something destructive. Cancel has the focus, so a stray Enter is harmless. */
export function confirmAction(question: string, action = "Confirm"): Promise<boolean> {
  const cancel = element("button", "button", "Cancel");
  const accept = element("button", "button primary danger", action);
  const footer = element("footer", "", cancel, accept);
  const dialog = element("dialog", "dialog", element("h2", "", "Are you sure?"), element("p", "", question), footer);
  dialog.role = "alertdialog";
  dialog.ariaLabel = question;
  cancel.onclick = () => dialog.close();
  accept.onclick = () => dialog.close("accepted");
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "accepted");
    };
  });
}
