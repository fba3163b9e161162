import { element } from "../shared/dom";
import { marking } from "./marking";
import { clamp, say } from "./page";

/** In fractions of the image, so that neither the screen's size nor its zoom matters. */
type Box = { x: number; y: number; width: number; height: number; label?: string };
type Point = [x: number, y: number];

const LEAST_PIXELS = 5; // anything smaller is a slip of the hand
const KEY_STEP = 0.01;
const ARROWS: Record<string, Point> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const round = (fraction: number) => Math.round(fraction * 1e5) / 1e5;
const rounded = (box: Box): Box => ({ ...box, x: round(box.x), y: round(box.y), width: round(box.width), height: round(box.height) });
const between = ([x, y]: Point, [u, v]: Point) => ({ x: Math.min(x, u), y: Math.min(y, v), width: Math.abs(x - u), height: Math.abs(y - v) });
const moved = (box: Box, [across, down]: Point) => ({ ...box, x: clamp(box.x + across, 0, 1 - box.width), y: clamp(box.y + down, 0, 1 - box.height) });
const resized = (box: Box, [across, down]: Point) => ({
  ...box,
  width: clamp(box.width + across, Math.min(KEY_STEP, box.width), 1 - box.x),
  height: clamp(box.height + down, Math.min(KEY_STEP, box.height), 1 - box.y),
});

export function boxes(question: HTMLElement) {
  const picture = question.querySelector<HTMLElement>(".picture")!;
  const image = picture.querySelector("img");
  const nodes: HTMLElement[] = [];
  const state = marking<Box>(question, (_, index) => say("box", index + 1), () => draw(state.marks));
  if (!image) return;

  function draw(marks: Box[]) {
    for (const node of nodes.splice(marks.length)) node.remove();
    marks.forEach((box, index) => {
      const node = (nodes[index] ??= picture.appendChild(element("div", "box", element("span", "tag"), element("span", "corner"))));
      const [left, top, width, height] = [box.x, box.y, box.width, box.height].map((side) => `${round(side * 100)}%`);
      Object.assign(node.style, { left, top, width, height });
      Object.assign(node, { tabIndex: 0, role: "application", ariaLabel: `${say("box", index + 1)} ${state.labelText(box.label)}` });
      node.dataset.colour = state.colour(box.label);
      node.firstChild!.textContent = `${index + 1} ${state.labelText(box.label)}`.trim();
    });
  }

  function pointOf({ clientX, clientY }: PointerEvent): Point {
    const { left, top, width, height } = image!.getBoundingClientRect();
    return [clamp((clientX - left) / width, 0, 1), clamp((clientY - top) / height, 0, 1)];
  }

  let drag: ((to: Point) => Box[]) | null = null;

  picture.addEventListener("pointerdown", (event) => {
    drag = null;
    if (!event.isPrimary || event.button || !image.naturalWidth) return draw(state.marks);
    const target = event.target as HTMLElement;
    const [from, index] = [pointOf(event), nodes.indexOf(target.closest(".box")!)];
    // Inside a box, a drag draws another, since things overlap.
    const change = target.matches(".corner") ? resized : target.matches(".tag") ? moved : null;
    drag = change
      ? ([x, y]) => state.marks.with(index, change(state.marks[index], [x - from[0], y - from[1]]))
      : (to) => [...state.marks, { ...between(from, to), label: state.label() }];
    picture.setPointerCapture(event.pointerId);
  });
  picture.addEventListener("pointermove", (event) => drag && draw(drag(pointOf(event))));
  picture.addEventListener("pointercancel", () => ((drag = null), draw(state.marks)));
  picture.addEventListener("pointerup", (event) => {
    if (!drag) return;
    const marks = drag(pointOf(event));
    const added = marks.at(state.marks.length);
    drag = null;
    if (added && Math.min(added.width * image.width, added.height * image.height) < LEAST_PIXELS) draw(state.marks);
    else state.set(marks.map(rounded));
  });

  picture.addEventListener("keydown", (event) => {
    const index = nodes.indexOf(event.target as HTMLElement);
    if (index < 0) return;
    if (event.key === "Delete" || event.key === "Backspace") {
      state.set(state.marks.toSpliced(index, 1));
      (nodes.at(-1) ?? question).focus();
    } else if (ARROWS[event.key]) {
      const box = rounded((event.shiftKey ? resized : moved)(state.marks[index], ARROWS[event.key].map((way) => way * KEY_STEP) as Point));
      state.set(state.marks.with(index, box));
      state.speak([box.x, box.y, box.width, box.height].map((side) => `${Math.round(side * 100)}%`).join(", "));
    } else return;
    event.preventDefault();
  });
  question.querySelector(".add-box")!.addEventListener("click", () => {
    if (!image.naturalWidth) return;
    state.set([...state.marks, { x: 0.4, y: 0.4, width: 0.2, height: 0.2, label: state.label() }]);
    nodes.at(-1)!.focus();
  });
}
