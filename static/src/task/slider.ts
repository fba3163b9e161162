import { setValue } from "./page";

export function slider(question: HTMLElement) {
  const range = question.querySelector<HTMLInputElement>("[type=range]")!;
  const box = question.querySelector<HTMLInputElement>("[type=number]")!;
  function draw() {
    range.classList.toggle("untouched", !box.value);
    range.ariaValueText = box.value ? null : box.placeholder;
    if (box.value) range.value = box.value;
  }
  // A click or tap where the hidden thumb already is changes nothing, and still answers.
  for (const name of ["input", "pointerup"]) range.addEventListener(name, () => setValue(box, range.value));
  box.addEventListener("input", draw);
  draw();
}
