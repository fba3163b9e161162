import { Dialog } from "../../shared/Dialog";
import { addBlock, connect, goTo, isConnected, outletName, outletsOf, placementAtSelection } from "../actions";
import { DRAGGED_TYPE } from "../canvas/Canvas";
import { type Block, lineage } from "../drawing";
import { blockTypes, page } from "../page";
import { blockWith, closeOverlay, type Placement, selectedBlock, state } from "../store";
import { type Choice, Picker } from "./Picker";

const FIRST_CATEGORIES = ["Crowd", "Analysis", "Code", "Tables"];
const order = (category: string) => FIRST_CATEGORIES.indexOf(category) + 1 || 99;
const TYPES = page.types.toSorted((a, b) => order(a.category) - order(b.category) || a.category.localeCompare(b.category));

const typeChoices = (placement: () => Placement, draggable = false): Choice[] =>
  TYPES.map((type) => ({
    ...{ key: type.name, type: type.name, title: type.title, detail: type.description, group: type.category },
    pick: () => addBlock(type, placement()),
    onDragStart: draggable ? (event) => event.dataTransfer.setData(DRAGGED_TYPE, type.name) : undefined,
  }));

const blockChoice = ({ id, type, label }: Block) => ({ key: id, type, title: label, detail: blockTypes.get(type)?.title ?? type });

export function Palette() {
  return (
    <aside className="palette" aria-label="Palette">
      <Picker label="Search blocks" choices={typeChoices(placementAtSelection, true)} />
    </aside>
  );
}

function PickerDialog({ title, choices, ...rest }: { title: string } & Parameters<typeof Picker>[0]) {
  return (
    <Dialog title={title} onClose={closeOverlay}>
      <Picker {...rest} choices={choices.map((choice) => ({ ...choice, pick: () => (closeOverlay(), choice.pick()) }))} />
    </Dialog>
  );
}

export function AddDialog({ placement }: { placement: Placement }) {
  const child = blockWith(placement.before ?? placement.into?.target ?? null);
  const where = placement.from ? ` after “${outletName(placement.from)}”` : child ? ` before “${child.label}”` : "";
  return <PickerDialog title={`Add a block${where}`} label="Search blocks" choices={typeChoices(() => placement)} />;
}

export function FindDialog() {
  const choices = state.drawing.blocks.map((block) => ({ ...blockChoice(block), pick: () => goTo(block) }));
  return <PickerDialog title="Find a block" label="Label or type" choices={choices} nothing="There are no blocks yet." />;
}

export function ConnectDialog() {
  const source = selectedBlock();
  if (!source) return null;
  const earlier = lineage(state.drawing, source.id);
  const outlets = outletsOf(source.id);
  const choices = outlets.flatMap((from) =>
    state.drawing.blocks
      .filter((target) => !earlier.has(target.id) && !isConnected(from, target))
      .map((target) => ({
        ...blockChoice(target),
        key: `${from.port}.${target.id}`,
        title: outletName(from) !== source.label ? `${from.port} → ${target.label}` : target.label,
        pick: () => connect(from, target.id),
      })),
  );
  return <PickerDialog title={`Connect “${source.label}” to`} label="Label or type" choices={choices} nothing="No other block can come after this one. Add one first." />;
}

export function InputDialog() {
  const target = blockWith(state.inspected);
  if (!target) return null;
  const later = lineage(state.drawing, target.id, true);
  const choices = state.drawing.blocks
    .filter((source) => !later.has(source.id))
    .flatMap((source) =>
      outletsOf(source.id)
        .filter((from) => !isConnected(from, target))
        .map((from) => ({ ...blockChoice(source), key: `${from.port}.${source.id}`, title: outletName(from), pick: () => connect(from, target.id) })),
    );
  return <PickerDialog title={`Add an input to “${target.label}”`} label="Label or type" choices={choices} nothing="No other block can come before this one. Add one first." />;
}
