import { element } from "./dom";

const ICONS = { success: "circle-check", info: "info", warning: "triangle-alert", error: "circle-alert" };

/** A passing message. An error stays until it is dismissed. */
export function toast(message: string, tone: keyof typeof ICONS = "success") {
  const tray = document.getElementById("toasts")!;
  const dismiss = element("button", "button ghost small icon-only", element("span", "icon icon-x"));
  const note = element("div", `toast ${tone}`, element("span", `icon icon-${ICONS[tone]}`), element("p", "grow", message), dismiss);
  dismiss.ariaLabel = "Dismiss";
  dismiss.onclick = () => note.remove();
  // Showing the tray afresh lifts it above any dialog that has opened since.
  tray.hidePopover();
  tray.showPopover();
  tray.append(note);
  if (tone !== "error") setTimeout(() => note.remove(), 5000);
}

export async function copyText(text: string) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied");
  } catch {
    toast("The browser would not let this page copy. Select the text and copy it yourself.", "warning");
  }
}
