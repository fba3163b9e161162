import { element } from "../shared/dom";
import { marking, settingsOf } from "./marking";
import { clamp, isRightToLeft } from "./page";

type Span = { start: number; end: number; label?: string };
type Token = { start: number; end: number; node: HTMLElement };

// Laying out one block of many spans takes far longer than the same spans in several.
const LONGEST_LINE = 3000;

/** Replaces the passage's content with its words or characters. Offsets count code points, as the server's do. */
function tokenise(passage: HTMLElement, text: string) {
  const granularity = passage.dataset.snap === "word" ? "word" : "grapheme";
  const pieces: Token[] = [];
  const nodes = document.createDocumentFragment();
  let [end, line] = [0, nodes.appendChild(element("span", "line"))];
  let lineStart = 0;
  for (const { segment } of new Intl.Segmenter(undefined, { granularity }).segment(text)) {
    const node = line.appendChild(element("span", "", segment.replace(/\r\n?/g, "\n")));
    pieces.push({ start: end, end: (end += [...segment].length), node });
    if (/[\r\n]$/.test(segment) || (end - lineStart > LONGEST_LINE && /^[\s。]/.test(segment))) {
      [lineStart, line] = [end, nodes.appendChild(element("span", "line"))];
    }
  }
  passage.replaceChildren(nodes);
  return pieces;
}

export function highlight(question: HTMLElement) {
  const passage = question.querySelector<HTMLElement>(".passage")!;
  const { text } = settingsOf(question);
  const points = [...text];
  const pieces = tokenise(passage, text);
  const tokens = pieces.filter(({ node }) => node.textContent!.trim());
  if (!tokens.length) return;
  const places = new Map<Element | null, number>(tokens.map(({ node }, index) => [node, index]));
  const quote = ({ start, end }: Span) => points.slice(start, end).join("");
  const state = marking<Span>(question, quote, draw);
  let anchor: number | null = null; // where a passage that is being chosen began
  let cursor = 0;
  let pointer = "";

  const chosen = (): Span => ({ start: tokens[Math.min(anchor ?? cursor, cursor)].start, end: tokens[Math.max(anchor ?? cursor, cursor)].end });
  const overlap = (one: Span, other: Span) => one.start < other.end && other.start < one.end;

  function draw() {
    const choosing = anchor === null ? null : chosen();
    const longestFirst = state.marks.toSorted((one, other) => other.end - other.start - (one.end - one.start));
    for (const piece of pieces) {
      const over = longestFirst.filter((mark) => overlap(mark, piece));
      const classes = [over.length && "marked", over.length > 1 && "twice", choosing && overlap(choosing, piece) && "choosing", piece === tokens[cursor] && "cursor"];
      const [className, colour] = [classes.filter(Boolean).join(" "), over.length ? state.colour(over.at(-1)!.label) : ""];
      if (piece.node.className !== className) piece.node.className = className;
      if ((piece.node.dataset.colour ?? "") !== colour) piece.node.dataset.colour = colour;
    }
  }

  /** Passages with one label merge where they overlap, and a single word of one removes it. */
  function finish() {
    const span = { ...chosen(), label: state.label() };
    const touched = state.marks.filter((mark) => mark.label === span.label && overlap(mark, span));
    const others = state.marks.filter((mark) => !touched.includes(mark));
    const isRemoval = touched.length > 0 && (anchor ?? cursor) === cursor;
    for (const mark of touched) Object.assign(span, { start: Math.min(span.start, mark.start), end: Math.max(span.end, mark.end) });
    anchor = null;
    state.set(isRemoval ? others : [...others, span]);
    state.speak(state.marks.map((mark) => `${quote(mark)} ${state.labelText(mark.label)}`).join("; "));
  }

  function moveTo({ clientX, clientY }: MouseEvent) {
    const under = document.elementFromPoint(clientX, clientY);
    const place = places.get(under) ?? (under?.parentElement?.matches(".line") ? places.get(under.previousElementSibling) : undefined);
    cursor = place ?? cursor;
    return place !== undefined;
  }

  // A finger must stay free to scroll, so it taps both ends.
  passage.addEventListener("pointerdown", (event) => {
    pointer = event.pointerType;
    if (pointer === "touch" || event.button || !moveTo(event)) return;
    anchor = cursor;
    passage.setPointerCapture(event.pointerId);
    draw();
  });
  passage.addEventListener("pointermove", (event) => {
    const before = cursor;
    if (event.pointerType !== "touch" && anchor !== null && event.buttons && moveTo(event) && cursor !== before) draw();
  });
  passage.addEventListener("pointerup", () => pointer !== "touch" && anchor !== null && finish());
  passage.addEventListener("click", (event) => {
    if (pointer !== "touch" || !moveTo(event)) return;
    if (anchor !== null) return finish();
    anchor = cursor;
    draw();
  });

  /** The token that is nearest to straight above or below the cursor. */
  function onNextLine(direction: number) {
    const from = tokens[cursor].node.getBoundingClientRect();
    let [best, line, distance] = [cursor, NaN, Infinity];
    for (let at = cursor + direction; tokens[at]; at += direction) {
      const { top, left } = tokens[at].node.getBoundingClientRect();
      if (Math.abs(top - from.top) < from.height / 2) continue;
      if (Math.abs(top - (line ||= top)) > from.height / 2) break;
      if (Math.abs(left - from.left) < distance) [best, distance] = [at, Math.abs(left - from.left)];
    }
    return best;
  }

  passage.addEventListener("keydown", (event) => {
    const forward = isRightToLeft(passage) ? -1 : 1;
    const targets: Record<string, () => number> = {
      ArrowRight: () => cursor + forward,
      ArrowLeft: () => cursor - forward,
      ArrowDown: () => onNextLine(1),
      ArrowUp: () => onNextLine(-1),
      Home: () => 0,
      End: () => tokens.length - 1,
      Escape: () => cursor,
    };
    // Enter would submit the page without the passage that is being chosen.
    if (event.key === " " || (event.key === "Enter" && anchor !== null)) finish();
    else if (targets[event.key] && !event.altKey) {
      anchor = event.shiftKey ? (anchor ?? cursor) : null;
      cursor = clamp(targets[event.key](), 0, tokens.length - 1);
      draw();
      tokens[cursor].node.scrollIntoView({ block: "nearest" });
      state.speak(quote(chosen()));
    } else return;
    event.preventDefault();
  });
  // Somebody who taps one word and goes on means that word.
  passage.addEventListener("blur", () => pointer === "touch" && anchor !== null && !state.marks.some((mark) => overlap(mark, chosen())) && finish());
}
