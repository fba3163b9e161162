/** Asks the server what is wrong with the drawing, shortly after each change other than a move. */
import { api } from "../../shared/api";
import { followPorts, withPositions } from "../drawing";
import { page, route } from "../page";
import { type Problem, retyped, set, state, watch } from "../store";

type Check = { problems: Problem[]; blocks: { id: string; ports: string[] | null; columns: string[] }[] };

const EMPTY_FIELD = /^(`[^`]*`: ).*, not “”\.$/;

let timer = 0;
let checked = "";

export async function check({ again = false } = {}) {
  clearTimeout(timer);
  const { drawing } = state;
  const meaning = JSON.stringify({ ...drawing, blocks: drawing.blocks.map((block) => ({ ...block, position: null })) });
  if (meaning === checked && !again) return;
  const found = await api.post<Check>(route("check/"), { drawing }).catch(() => null); // saving reports a lost connection
  if (!found || drawing !== state.drawing) return;
  checked = meaning;

  const ids = new Map(drawing.blocks.map((block) => [block.label, block.id]));
  const problems = new Map<string, Problem[]>();
  for (const problem of found.problems) {
    const id = (problem.block !== null && ids.get(problem.block)) || "";
    problems.set(id, [...(problems.get(id) ?? []), { ...problem, message: problem.message.replace(EMPTY_FIELD, "$1Fill this in.") }]);
  }
  const ports = new Map(state.ports);
  let followed = drawing;
  for (const block of found.blocks) {
    if (!block.ports) continue;
    if (retyped.delete(block.id) && ports.has(block.id)) followed = followPorts(followed, block.id, ports.get(block.id)!, block.ports);
    ports.set(block.id, block.ports);
  }
  set({ problems, ports, columns: new Map(found.blocks.map((block) => [block.id, block.columns])), drawing: followed });
}

export async function startChecking() {
  const opened = state.drawing;
  watch("drawing", () => {
    clearTimeout(timer);
    timer = setTimeout(check, 250);
  });
  watch("fault", () => state.fault || check());
  addEventListener("focus", () => check({ again: true })); // the items may have changed in another tab
  await check();
  // Blocks with several ports are taller, which the first layout could not know.
  if (state.drawing === opened) {
    const drawing = withPositions(page.draft.drawing, state.ports);
    set({ drawing, stored: drawing });
  }
}
