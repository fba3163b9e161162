import { Icon } from "../../shared/Icon";
import { type Block, changeBlock, withAfter } from "../drawing";
import { Problems } from "../form/context";
import { Reorder } from "../form/ListField";
import { page } from "../page";
import { edit, type Problem, set, state } from "../store";

/** A block's `after`, whose order is the order in which it reads its parents. */
export function Inputs({ block, problems }: { block: Block; problems: Problem[] }) {
  const setAfter = (after: string[]) => edit(changeBlock(state.drawing, block.id, (current) => withAfter(current, after)));
  const place = (index: number) => (block.type === "join" && ["Left", "Right"][index]) || index + 1;
  return (
    <fieldset className="form-list inputs" disabled={!page.canEdit}>
      <legend>Inputs</legend>
      {!block.after.length && <p className="muted small">With no arc coming in, it gets the project’s items.</p>}
      {block.after.map((name, index) => (
        <div key={index} className="row">
          <span className="badge neutral">{place(index)}</span>
          <span className="grow truncate">{name}</span>
          <Reorder items={block.after} index={index} name={`input ${name}`} onChange={setAfter} />
        </div>
      ))}
      <Problems problems={problems} />
      <div className="additions">
        <button type="button" className="button small" onClick={() => set({ overlay: { kind: "input" } })}><Icon name="plus" />Add an input</button>
      </div>
    </fieldset>
  );
}
