import { element, onClick } from "../shared/dom";
import { boxes } from "./boxes";
import { applyConditions } from "./conditions";
import { restoreDraft, saveDraft } from "./drafts";
import { highlight } from "./highlight";
import { focusOn, listenToKeys } from "./keys";
import { all, announce, readWords, say } from "./page";
import { ranking } from "./ranking";
import { send } from "./sending";
import { slider } from "./slider";

const SCRIPTED: Record<string, (question: HTMLElement) => void> = { slider, ranking, highlight, boxes };

function prepare() {
  readWords();
  for (const question of all(document, ".question")) SCRIPTED[question.dataset.kind!]?.(question);
  for (const medium of all<HTMLImageElement & HTMLMediaElement>(document, ".medium")) {
    const report = () => medium.replaceWith(element("p", "no-media", say("media_missing")));
    if (medium.error || (medium.complete && !medium.naturalWidth)) report();
    else medium.addEventListener("error", report);
  }
  const form = document.querySelector<HTMLFormElement>("form#answers");
  if (form) restoreDraft(form);
  form?.addEventListener("input", () => saveDraft(form));
  applyConditions(document);
  document.querySelector<HTMLElement>("#go-back[data-at-once]")?.click();
}

function show(html: string) {
  // Parsed in this document, since players that were made in another do not load.
  const main = document.querySelector("main")!;
  main.innerHTML = html;
  prepare();
}

function turnTo(page: Document) {
  document.title = page.title;
  show(page.querySelector("main")!.innerHTML);
  scrollTo(0, 0);
  const faulty = document.querySelector<HTMLElement>(".question:enabled:has(> .errorlist)");
  if (faulty) return focusOn(faulty);
  const [start] = ["main [autofocus]", "main h1", "main"].flatMap((selector) => all(document, selector));
  if (!start.autofocus) start.tabIndex = -1;
  start.focus({ preventScroll: true });
}

export function start() {
  prepare();
  listenToKeys();
  document.addEventListener("input", (event) => {
    const question = (event.target as Element).closest(".question");
    if (!question) return;
    question.querySelector(":scope > .errorlist")?.remove();
    applyConditions(question.closest(".item")!);
  });
  onClick(".question .clear", (button) => {
    for (const radio of all<HTMLInputElement>(button.closest(".question")!, ":checked")) (radio.checked = false), announce(radio);
  });
  // The second half of a double click would land on the next page's button.
  document.addEventListener("click", (event) => event.detail > 1 && (event.target as Element).closest("main button:not([type=button])") && event.preventDefault());
  document.addEventListener("submit", async (event) => {
    const form = event.target as HTMLFormElement;
    if (!form.matches("#answers")) return;
    event.preventDefault();
    const page = form.inert ? null : await send(form, event.submitter);
    if (page) turnTo(page);
  });
  // From the designer, whose preview is this page in a frame.
  document.addEventListener("crowdhub:show", (event) => show((event as CustomEvent<string>).detail));
}
