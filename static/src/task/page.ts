/** What the task's scripts share. */

export const all = <Found extends Element = HTMLElement>(within: ParentNode, selector: string) => [...within.querySelectorAll<Found>(selector)];

// For a page with no questions, which would bring its own.
let words: Record<string, string> = { retrying: "Not saved yet. Trying again…", not_accepted: "This page was not accepted. Reload it." };

export function readWords() {
  const given = document.querySelector<HTMLElement>("[data-words]")?.dataset.words;
  if (given) words = JSON.parse(given);
}

export const say = (key: string, number?: number) => words[key].replace("{n}", String(number));

/** The hidden field in which a scripted question keeps its answer. `draw` runs now, and whenever that changes. */
export function stateOf(question: HTMLElement, draw: (value: string) => void) {
  const field = question.querySelector<HTMLInputElement>(".state")!;
  field.addEventListener("input", () => draw(field.value));
  queueMicrotask(() => draw(field.value));
  return (value: string) => setValue(field, value);
}

export function setValue(field: HTMLInputElement, value: string) {
  field.value = value;
  announce(field);
}

export const announce = (field: Element) => field.dispatchEvent(new Event("input", { bubbles: true }));

/** What a question would send. */
export function valuesOf(question: HTMLElement): string[] {
  if (question.matches(":disabled")) return [];
  return all<HTMLInputElement>(question, `[name="${question.id}"]`)
    .filter((field) => field.checked || !/radio|checkbox/.test(field.type))
    .map((field) => field.value)
    .filter((value) => value.trim());
}

export const isRightToLeft = (element: Element) => getComputedStyle(element).direction === "rtl";
export const clamp = (value: number, least: number, most: number) => Math.min(Math.max(value, least), most);
