import { useRef } from "react";
import { createPortal } from "react-dom";
import { api } from "../../shared/api";
import { Icon } from "../../shared/Icon";
import { toast } from "../../shared/toast";
import { fitAll } from "../canvas/view";
import { counted, page, route } from "../page";
import { type Overlay, set, state, useEditor } from "../store";
import { importFile, saveVersion, withStoredDraft } from "../sync/saving";
import { mayReplaceDraft } from "./History";

const open = (kind: Exclude<Overlay["kind"], "add">) => () => set({ overlay: { kind } });
const showDialog = (id: string) => (document.getElementById(id) as HTMLDialogElement).showModal();
const showWorkflow = () => set({ inspected: "workflow", selected: new Set() });

export function Status() {
  const [drawing, stored, { changed, version }] = [useEditor("drawing"), useEditor("stored"), useEditor("standing")];
  const [fault, conflict] = [useEditor("fault"), useEditor("conflict")];
  const problems = [...useEditor("problems").values()].flat().length;
  const text = fault || conflict ? "Not stored" : drawing !== stored ? "Storing the draft…" : changed ? "Draft stored" : version ? `Version ${version}` : "New";
  return (
    <>
      <span className={fault || conflict ? "badge warning" : "badge neutral"} id="draft-status">{text}</span>
      {!page.canEdit && <span className="badge neutral"><Icon name="lock" />Read only</span>}
      {problems > 0 && drawing.blocks.length > 0 && (
        <button type="button" className="button small ghost danger" onClick={showWorkflow}><Icon name="triangle-alert" />{counted(problems, "problem")}</button>
      )}
    </>
  );
}

async function run() {
  const { changed, version } = state.standing;
  const isSaved = version && !changed && state.drawing === state.stored;
  if (isSaved || (await saveVersion({ quietly: true }))) showDialog("start-run");
}

/** The run is of the version on the canvas, even if somebody saves another while the dialog is open. */
function ShownVersion() {
  return createPortal(<input type="hidden" name="version" value={useEditor("standing").version} />, document.querySelector("#start-run form")!);
}

const exportFile = () =>
  withStoredDraft(async () => {
    await api.get(route("document/")); // so that a refusal is shown here rather than downloaded
    Object.assign(document.createElement("a"), { href: route("export/"), download: "" }).click();
  });

const duplicateWorkflow = () =>
  withStoredDraft(async () => {
    const copy = await api.post<{ url: string }>("/api/workflows/", { project: page.project, name: state.name, drawing: state.drawing });
    location.assign(copy.url);
  });

async function importChosen(field: HTMLInputElement) {
  const file = field.files![0];
  field.value = "";
  if (!file || !(await mayReplaceDraft("Import")) || !(await importFile(file))) return;
  fitAll();
  toast(`The draft is now ${file.name}.`);
}

export function Actions() {
  const chooser = useRef<HTMLInputElement>(null);
  const item = (icon: string, label: string, onClick: () => unknown, className?: string) => (
    <button type="button" className={className} popoverTarget="workflow-menu" popoverTargetAction="hide" onClick={onClick}><Icon name={icon} />{label}</button>
  );
  return (
    <>
      <button type="button" className="button ghost" data-open="recent-runs-dialog"><Icon name="activity" />Runs</button>
      <button type="button" className="button ghost" onClick={open("history")}><Icon name="history" />History</button>
      <button type="button" className="button ghost icon-only" aria-label="More" popoverTarget="workflow-menu"><Icon name="ellipsis" /></button>
      <div className="menu" id="workflow-menu" popover="auto">
        {item("settings", "Workflow settings", showWorkflow)}
        {item("download", "Export the file", exportFile)}
        {page.canEdit && item("upload", "Import a file…", () => chooser.current!.click())}
        {page.canEdit && item("copy", "Make a copy", duplicateWorkflow)}
        {page.canEdit && item("pencil", "Rename…", open("rename"))}
        {page.canDelete && item("trash-2", "Delete…", open("delete"), "danger")}
      </div>
      <input ref={chooser} hidden type="file" accept=".yaml,.yml,.json" onChange={(event) => importChosen(event.target)} />
      {page.canEdit && <button type="button" className="button" title="Save a version (Ctrl+S)" onClick={() => saveVersion()}><Icon name="save" />Save</button>}
      {page.canEdit && <button type="button" className="button primary" onClick={run}><Icon name="play" />Run</button>}
      {page.canEdit && <ShownVersion />}
    </>
  );
}
