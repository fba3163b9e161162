/** What highlights and boxes share: labels, the list of marks, and "nothing to mark". */
import { element } from "../shared/dom";
import { say, stateOf } from "./page";

const COLOURS = 8;
type Settings = { text: string; labels: [value: string, label: string][]; most: number };

export const settingsOf = (question: HTMLElement): Settings => JSON.parse(question.querySelector<HTMLElement>(".marking")!.dataset.settings!);

export function marking<Mark extends { label?: string }>(question: HTMLElement, nameOf: (mark: Mark, index: number) => string, draw: () => void) {
  const { labels, most } = settingsOf(question);
  const none = question.querySelector<HTMLInputElement>(".none input");
  const placeOf = (label?: string) => Math.max(labels.findIndex(([value]) => value === label), 0);
  const self = {
    marks: [] as Mark[],
    /** At the limit, the newest mark replaces the one before it. */
    set: (marks: Mark[]) => store(marks.length ? JSON.stringify(marks.toSpliced(most - 1, Math.max(marks.length - most, 0))) : ""),
    label: (): string | undefined => labels[Number(question.querySelector<HTMLInputElement>(".labels :checked")?.value)]?.[0],
    labelText: (label?: string) => labels[placeOf(label)]?.[1] ?? "",
    colour: (label?: string) => String(placeOf(label) % COLOURS),
    speak: (text: string) => (question.querySelector(".spoken")!.textContent = text),
  };

  function row(mark: Mark, index: number) {
    const name = nameOf(mark, index);
    const text = element("span", "truncate", name);
    text.dir = "auto";
    const row = element("li", "", text);
    row.dataset.colour = self.colour(mark.label);
    if (labels.length > 1) {
      const select = element("select", "", ...labels.map(([value, label]) => new Option(label, "", false, value === mark.label)));
      select.ariaLabel = `${say("label")}: ${name}`;
      select.addEventListener("change", () => {
        self.set(self.marks.with(index, { ...mark, label: labels[select.selectedIndex][0] }));
        question.querySelectorAll<HTMLElement>(".marks select")[index].focus();
      });
      row.append(select);
    }
    const remove = element("button", "button ghost icon-only", element("span", "icon icon-x"));
    Object.assign(remove, { type: "button", ariaLabel: `${say("remove")}: ${name}` });
    remove.addEventListener("click", () => (self.set(self.marks.toSpliced(index, 1)), question.focus({ preventScroll: true })));
    row.append(remove);
    return row;
  }

  const store = stateOf(question, (value) => {
    self.marks = value ? JSON.parse(value) : [];
    if (none) Object.assign(none, { checked: value === "[]", disabled: self.marks.length > 0 });
    question.querySelector(".marks")!.replaceChildren(...self.marks.map(row));
    draw();
  });
  question.querySelector<HTMLElement>(".marking")!.inert = question.matches(":disabled");
  none?.addEventListener("change", () => store(none.checked ? "[]" : ""));
  question.querySelectorAll<HTMLElement>(".labels .option").forEach((option, index) => (option.dataset.colour = String(index % COLOURS)));
  return self;
}
