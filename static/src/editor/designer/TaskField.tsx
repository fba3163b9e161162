import "./designer.css";
import { type KeyboardEvent, useState } from "react";
import { createPortal } from "react-dom";
import { Dialog } from "../../shared/Dialog";
import { Icon } from "../../shared/Icon";
import { Tabs } from "../../shared/Tabs";
import type { FieldProps } from "../form/context";
import type { Mapping } from "../form/schema";
import { page } from "../page";
import { blockWith, redo, undo, useEditor } from "../store";
import { Parts } from "./Parts";
import { Preview } from "./Preview";
import { PromptPreview } from "./PromptPreview";

const READERS = [{ id: "person", label: "As people see it" }, { id: "model", label: "As a model reads it" }];

/** The editor's own shortcuts rest while a dialog is open. */
function undoKeys(event: KeyboardEvent) {
  if (!page.canEdit || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
  event.preventDefault();
  (event.shiftKey ? redo : undo)();
}

function Previews({ task, params }: { task: unknown; params: Mapping }) {
  const [reader, setReader] = useState(params.platform === "model" ? "model" : "person");
  const [item, setItem] = useState(1);
  const Shown = reader === "model" ? PromptPreview : Preview;
  return (
    <div className="previews">
      <Tabs label="Previews" tabs={READERS} selected={reader} onSelect={setReader}>
        <Shown task={task} params={params} item={item} onItem={setItem} />
      </Tabs>
    </div>
  );
}

/** A task's parts in the panel, and again in the designer beside their preview. */
export function TaskField(props: FieldProps) {
  const [designing, setDesigning] = useState(false);
  const block = blockWith(useEditor("inspected"));
  const designer = (
    <Dialog title={`Design “${block?.label}”`} onClose={() => setDesigning(false)}>
      <div className="designer" onKeyDown={undoKeys}>
        <div className="designer-parts" tabIndex={page.canEdit ? undefined : 0}>
          <fieldset disabled={!page.canEdit}><Parts {...props} /></fieldset>
        </div>
        <Previews task={props.value} params={block?.params ?? {}} />
      </div>
    </Dialog>
  );
  return (
    <div className="stack tight">
      {/* A link, since a viewer's form disables its buttons. */}
      <a href="#designer" className="button full" onClick={(event) => (event.preventDefault(), setDesigning(true))}><Icon name="eye" />Design with a live preview</a>
      {designing ? createPortal(designer, document.body) : <Parts {...props} />}
    </div>
  );
}
