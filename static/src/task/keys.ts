/** Digits choose, the focus moves on, and Enter submits. */
import { all, valuesOf } from "./page";

const TYPED_IN = "textarea, select, input:not([type=radio], [type=checkbox], [type=range])";
const questions = () => all(document, ".question:enabled");
const unansweredAfter = (question: HTMLElement) => questions().slice(questions().indexOf(question) + 1).find((each) => !valuesOf(each).length);
const submitButton = (form: HTMLFormElement | null) => form?.querySelector<HTMLButtonElement>("button:not([type=button])");

export function focusOn(question: HTMLElement) {
  (question.querySelector<HTMLElement>("textarea, :not(.marks li) > select, [type=text], [type=number], .passage") ?? question).focus({ preventScroll: true });
  // With what it asks about, where both fit.
  question.closest(".item")?.scrollIntoView({ block: "nearest" });
  question.scrollIntoView({ block: "nearest" });
}

function choose(digit: string, target: HTMLElement) {
  const question = target.closest<HTMLElement>(".question") ?? questions().find((each) => !valuesOf(each).length);
  const option = question?.querySelector<HTMLElement>(`[data-key="${digit}"]`);
  if (!question || !option) return false;
  (option.querySelector("input") ?? option).click();
  const isAnswered = question.matches(".complete") || (option.querySelector("[type=radio]") && !option.closest(".labels"));
  if (!isAnswered) {
    if (!question.contains(target)) focusOn(question);
    return true;
  }
  const next = questions()[questions().indexOf(question) + 1];
  if (next) focusOn(next);
  else submitButton(question.closest("form"))?.focus();
  return true;
}

function enter(event: KeyboardEvent, target: HTMLElement) {
  const insists = event.ctrlKey || event.metaKey;
  if (event.repeat && !target.matches("textarea")) return true; // held down, it would submit page after page
  if (!insists && target.closest("textarea, select, a, summary, audio, video, button:not(.option)")) return false;
  const question = target.closest<HTMLElement>(".question");
  const next = !insists && question && unansweredAfter(question);
  const form = (question ?? questions()[0])?.closest("form");
  if (next) focusOn(next);
  else form?.requestSubmit(submitButton(form));
  return Boolean(form);
}

export function listenToKeys() {
  document.addEventListener("keydown", (event) => {
    const target = event.target as HTMLElement;
    if (event.defaultPrevented || event.isComposing || event.altKey || document.querySelector("form[inert]")) return;
    // On a French keyboard the digits' keys give other signs.
    const digit = (event.key?.match(/^(\d)$/) ?? event.code?.match(/^Digit(\d)$/))?.[1];
    const mayChoose = digit && !event.ctrlKey && !event.metaKey && !event.repeat && !target.matches(TYPED_IN);
    if (event.key === "Enter" ? enter(event, target) : mayChoose && choose(digit, target)) event.preventDefault();
  });
}
