import { all, valuesOf } from "./page";

type Condition = { field: string; among?: string[]; least?: number | null; most?: number | null };

function isMet({ field, among, least, most }: Condition) {
  const source = document.getElementById(field);
  return (source ? valuesOf(source) : []).some((value) =>
    among ? among.includes(value) : value !== "[]" && !(Number(value) < (least ?? -Infinity) || Number(value) > (most ?? Infinity)),
  );
}

/** In the page's order, so that a hidden question hides those that depend on it. The server decides again. */
export function applyConditions(within: ParentNode) {
  for (const part of all(within, "[data-when]")) {
    const met = isMet(JSON.parse(part.dataset.when!));
    part.classList.toggle("met", met);
    if (part instanceof HTMLFieldSetElement) part.disabled = !met;
  }
}
