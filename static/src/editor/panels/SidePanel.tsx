import { type ReactNode, useState } from "react";
import { BlockIcon, Icon } from "../../shared/Icon";
import { toast } from "../../shared/toast";
import { duplicate, goTo, removeAll, tryBlock } from "../actions";
import { changeNote } from "../canvas/parts";
import { focusCanvas } from "../canvas/view";
import { type Block, changeBlock, type Drawing, type Note, noteId, renameBlock } from "../drawing";
import { FormContext, Message, Problems } from "../form/context";
import { Properties } from "../form/Field";
import { usePlatforms } from "../form/platforms";
import { asText, type Mapping, type Schema } from "../form/schema";
import { IconButton } from "../IconButton";
import { blockTypes, counted, page } from "../page";
import { blockWith, edit, type Problem, retyped, set, state, useEditor } from "../store";
import { Inputs } from "./Inputs";

const DRAWN_ELSEWHERE = ["id", "label", "type", "after", "params", "position"];
const PROBLEMS_LISTED = 100;

const within = (problems: Problem[], depth: number, keep: (key: unknown) => boolean) =>
  problems.filter(({ location }) => keep(location[2])).map((problem) => ({ ...problem, location: problem.location.slice(depth) }));

function Frame({ head, foot, children }: { head: ReactNode; foot?: ReactNode; children: ReactNode }) {
  const [wide, setWide] = useState(false);
  return (
    <aside className={wide ? "side-panel wide" : "side-panel"} aria-label="Settings">
      <header className="row">
        {head}
        <IconButton icon="maximize-2" label="Widen the panel" aria-pressed={wide} onClick={() => setWide(!wide)} />
        <IconButton icon="x" label="Close the panel" keys="Escape" onClick={() => (set({ inspected: null }), focusCanvas())} />
      </header>
      <div className="panel-body" tabIndex={page.canEdit ? undefined : 0}>{children}</div>
      {foot && page.canEdit && <footer className="row">{foot}</footer>}
    </aside>
  );
}

type FormProps = { schema: Schema; value: Mapping; problems: Problem[]; block?: Block; foreign?: string[]; onChange: (value: Mapping, gesture: string) => void };

function Form({ schema, value, problems, block, foreign, onChange }: FormProps) {
  const columns = useEditor("columns").get(block?.id ?? "") ?? [];
  const language = asText(value.language ?? schema.properties?.language?.default);
  const inputs = block?.after.length ? block.after : ["default"];
  return (
    <FormContext value={{ root: schema, problems, columns, inputs, language }}>
      <fieldset disabled={!page.canEdit}>
        <Properties schema={schema} value={value} path={[]} label="" foreign={foreign} onChange={(changed, path) => onChange(changed as Mapping, path ? JSON.stringify([block?.id, path]) : "")} />
      </fieldset>
    </FormContext>
  );
}

function labelFault(label: string, block: Block) {
  if (!label) return "A block needs a label.";
  if (label.includes(".")) return "A label cannot hold a dot, which names a port.";
  return state.drawing.blocks.some((other) => other.label === label && other.id !== block.id) ? "Another block has this label." : "";
}

function LabelField({ block }: { block: Block }) {
  const [typed, setTyped] = useState<string | null>(null);
  const fault = typed === null ? "" : labelFault(typed.trim(), block);

  function apply() {
    setTyped(null);
    if (fault) return toast(`${fault} It is still “${block.label}”.`, "warning");
    if (typed === null || typed.trim() === block.label) return;
    const before = state.drawing;
    edit(renameBlock(before, block, typed.trim()));
    const rewritten = state.drawing.blocks.filter((each, index) => each.params !== before.blocks[index].params);
    if (rewritten.length) toast(`The code of ${rewritten.length === 1 ? `“${rewritten[0].label}”` : counted(rewritten.length, "block")} now reads the new label.`, "info");
  }

  return (
    <div className="grow">
      <input
        className="label-field"
        aria-label="Block label"
        aria-invalid={!!fault}
        maxLength={200}
        readOnly={!page.canEdit}
        value={typed ?? block.label}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={apply}
        onKeyDown={(event) => {
          if (event.key !== "Enter" && event.key !== "Escape") return;
          if (event.ctrlKey || event.metaKey) return;
          event.preventDefault();
          if (event.key === "Enter") return fault || focusCanvas();
          setTyped(null);
          requestAnimationFrame(focusCanvas);
        }}
      />
      {fault && <p className="errorlist" role="alert">{fault}</p>}
    </div>
  );
}

function BlockPanel({ block }: { block: Block }) {
  const type = blockTypes.get(block.type);
  const problems = useEditor("problems").get(block.id) ?? [];
  const general = within(problems, 2, (key) => key !== undefined && !DRAWN_ELSEWHERE.includes(String(key)));
  const chosen = Object.keys(block).filter((key) => !DRAWN_ELSEWHERE.includes(key)).length;
  const [showsGeneral, showGeneral] = useState(false);
  const { schema, settle } = usePlatforms(type?.schema ?? {}, block.params, block.type === "do");

  function setParams(changed: Mapping, gesture: string) {
    const params = settle(changed);
    retyped.add(block.id);
    edit(changeBlock(state.drawing, block.id, (current) => ({ ...current, params })), gesture);
  }

  return (
    <Frame
      head={<><span className="block-symbol" data-type={block.type}><BlockIcon type={block.type} /></span><LabelField block={block} /></>}
      foot={
        <>
          <button type="button" className="button grow" title="Ctrl+Enter" onClick={() => tryBlock(blockWith(block.id))}><Icon name="flask-conical" />Try this block</button>
          <IconButton icon="copy" label="Duplicate" keys="Ctrl+D" onClick={duplicate} />
          <IconButton icon="trash-2" label="Delete the block" keys="Delete" onClick={() => removeAll(new Set([block.id]))} />
        </>
      }
    >
      {type && <p className="muted small"><strong>{type.title}.</strong> <Message text={type.description} /></p>}
      <Problems problems={problems.filter(({ location }) => [undefined, "type", "id", "position"].includes(location[2] as string))} />
      <Form block={block} schema={schema} value={block.params} problems={within(problems, 3, (key) => key === "params")} onChange={setParams} />
      <Inputs block={block} problems={problems.filter(({ location }) => location[2] === "after")} />
      <details open={showsGeneral || general.length > 0} onToggle={(event) => showGeneral(event.currentTarget.open)}>
        <summary>General settings {chosen > 0 && <span className="badge neutral">{chosen} set</span>}</summary>
        {(showsGeneral || general.length > 0) && (
          <Form
            block={block}
            schema={page.settings.block}
            value={block}
            foreign={DRAWN_ELSEWHERE}
            problems={general}
            onChange={(changed, gesture) => edit(changeBlock(state.drawing, block.id, () => changed as Block), gesture)}
          />
        )}
      </details>
    </Frame>
  );
}

function NotePanel({ id, note }: { id: string; note: Note }) {
  return (
    <Frame head={<h2 className="grow">Note</h2>} foot={<button type="button" className="button danger" onClick={() => removeAll(new Set([id]))}><Icon name="trash-2" />Delete the note</button>}>
      <textarea aria-label="Text of the note" rows={12} maxLength={10_000} readOnly={!page.canEdit} value={note.text} onChange={(event) => changeNote(id, { text: event.target.value })} />
    </Frame>
  );
}

function WorkflowPanel({ drawing }: { drawing: Drawing }) {
  const problems = useEditor("problems");
  const own = problems.get("") ?? [];
  const isSetting = ({ location }: Problem) => location.length > 0 && location[0] !== "blocks" && location[0] !== "notes";
  const listed = drawing.blocks.flatMap((block) => (problems.get(block.id) ?? []).map(({ message }) => ({ block, message })));
  return (
    <Frame head={<h2 className="grow">Workflow</h2>}>
      <Problems problems={own.filter((problem) => !isSetting(problem))} />
      {listed.length > 0 && (
        <section className="stack tight" aria-label="Problems">
          {listed.slice(0, PROBLEMS_LISTED).map(({ block, message }, index) => (
            <button key={index} type="button" className="problem" onClick={() => goTo(block)}>
              <strong>{block.label}</strong>
              <span><Message text={message} /></span>
            </button>
          ))}
          {listed.length > PROBLEMS_LISTED && <p className="muted">… and {listed.length - PROBLEMS_LISTED} more.</p>}
        </section>
      )}
      <Form schema={page.settings.workflow} value={drawing} foreign={["blocks", "notes"]} problems={own.filter(isSetting)} onChange={(changed, gesture) => edit(changed as Drawing, gesture)} />
    </Frame>
  );
}

export function SidePanel() {
  const [drawing, inspected] = [useEditor("drawing"), useEditor("inspected")];
  const block = blockWith(inspected);
  const note = drawing.notes.find((_, index) => noteId(index) === inspected);
  if (block) return <BlockPanel key={block.id} block={block} />;
  if (note) return <NotePanel id={inspected!} note={note} />;
  return inspected === "workflow" ? <WorkflowPanel drawing={drawing} /> : null;
}
