/** Experimental groups: the crowd tasks that share a `group`. */
import { toast } from "../shared/toast";
import { type Block, freeLabel } from "./drawing";
import { asText, withKey } from "./form/schema";
import { edit, state } from "./store";

export const groupOf = (block: Block) => (block.type === "do" ? asText(block.params.group) : "");

const selectedTasks = () => state.drawing.blocks.filter((block) => block.type === "do" && state.selected.has(block.id));

/** What grouping would do to the selection. */
export function groupChange() {
  const tasks = selectedTasks();
  const groups = new Set(tasks.map(groupOf));
  if (groups.size === 1 && !groups.has("")) return "leave";
  return tasks.length > 1 ? "join" : null;
}

/** The selected tasks join a group that one of them is in, or else a new one. If they share one already, they leave it. */
export function toggleGroup() {
  const [tasks, change, { drawing }] = [selectedTasks(), groupChange(), state];
  if (!change) return toast("Select two or more crowd tasks to make them a group's conditions.", "info");
  const group = change === "leave" ? undefined : tasks.map(groupOf).find(Boolean) || freeLabel("experiment", new Set(drawing.blocks.map(groupOf)));
  edit({ ...drawing, blocks: drawing.blocks.map((block) => (tasks.includes(block) ? { ...block, params: withKey(block.params, "group", group) } : block)) });
}
