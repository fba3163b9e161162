import { all, stateOf } from "./page";

/** Options are chosen in order. Unlike a list to drag, this starts with no order that could pass for an answer. */
export function ranking(question: HTMLElement) {
  const options = all<HTMLButtonElement>(question, ".option");
  const places = Number(question.querySelector<HTMLElement>(".ranking")!.dataset.places);
  let order: string[] = [];
  const store = stateOf(question, (value) => {
    order = value ? value.split(",") : [];
    question.classList.toggle("complete", order.length === places);
    for (const option of options) {
      const place = order.indexOf(option.value) + 1;
      option.ariaPressed = String(place > 0);
      option.querySelector(".place")!.textContent = place ? String(place) : "";
    }
  });
  for (const option of options) {
    option.addEventListener("click", () => {
      const others = order.filter((value) => value !== option.value);
      store((others.length < order.length ? others : [...order.slice(0, places - 1), option.value]).join());
    });
  }
  question.querySelector(".clear")!.addEventListener("click", () => store(""));
}
