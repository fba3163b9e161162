import "./designer.css";
import { type KeyboardEvent, useState } from "react";
import { createPortal } from "react-dom";
import { Dialog } from "../../shared/Dialog";
import { Icon } from "../../shared/Icon";
import type { FieldProps } from "../form/context";
import { page } from "../page";
import { blockWith, redo, undo, useEditor } from "../store";
import { Parts } from "./Parts";
import { Preview } from "./Preview";

/** The editor's own shortcuts rest while a dialog is open. */
function undoKeys(event: KeyboardEvent) {
  if (!page.canEdit || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
  event.preventDefault();
  (event.shiftKey ? redo : undo)();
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
        <Preview task={props.value} params={block?.params ?? {}} />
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
