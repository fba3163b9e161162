import { type FormEvent, type ReactNode, useState } from "react";
import { api, errorMessage } from "../../shared/api";
import { Dialog } from "../../shared/Dialog";
import { SHORTCUTS } from "../keys";
import { counted, route } from "../page";
import { closeOverlay, set, state } from "../store";
import { leaveDeletedWorkflow } from "../sync/saving";
import { useLoaded } from "./useLoaded";

const IS_MAC = /Mac|iPad/.test(navigator.userAgent);

export function Shortcuts() {
  return (
    <Dialog title="Keyboard shortcuts" wide onClose={closeOverlay}>
      <dl className="shortcuts">
        {SHORTCUTS.map(({ keys, does }) => (
          <div key={does}>
            <dt>{does}</dt>
            <dd>{keys.map((key) => <kbd key={key}>{IS_MAC ? key.replace("Ctrl", "⌘") : key}</kbd>)}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}

type Props = { title: string; label: string; action: string; danger?: boolean; initial?: string; ready: (name: string) => boolean; submit: (name: string) => Promise<void>; children?: ReactNode };

function NameDialog({ title, label, action, danger, initial = "", ready, submit, children }: Props) {
  const [name, setName] = useState(initial);
  const [error, setError] = useState("");
  function onSubmit(event: FormEvent) {
    event.preventDefault();
    submit(name).catch((error) => setError(errorMessage(error)));
  }
  return (
    <Dialog title={title} onClose={closeOverlay}>
      <form className="form" onSubmit={onSubmit}>
        {children}
        <div className="field">
          <label htmlFor="workflow-name">{label}</label>
          <input id="workflow-name" data-autofocus autoComplete="off" maxLength={200} value={name} onChange={(event) => setName(event.target.value)} />
          {error && <p className="errorlist" role="alert">{error}</p>}
        </div>
        <footer>
          <button type="button" className="button" onClick={closeOverlay}>Cancel</button>
          <button className={danger ? "button primary danger" : "button primary"} disabled={!ready(name)}>{action}</button>
        </footer>
      </form>
    </Dialog>
  );
}

export function Rename() {
  async function submit(wanted: string) {
    const { name } = await api.patch<{ name: string }>(route(), { name: wanted });
    document.title = document.title.replace(state.name, () => name);
    document.querySelector("h1")!.textContent = name;
    document.getElementById("start-run-title")!.textContent = `Run “${name}”`;
    set({ name, overlay: null });
  }
  return (
    <NameDialog title="Rename the workflow" label="Name" action="Rename" initial={state.name} ready={(name) => !!name.trim()} submit={submit}>
      <p className="muted">It keeps its versions, runs and answers. <code>crowdhub run</code> finds a workflow by name, so change the name in your file too.</p>
    </NameDialog>
  );
}

export function Delete() {
  const { data, error } = useLoaded<{ versions: number; runs: number; live_answers: number }>(route("deletion-cost/"));
  const submit = (name: string) => api.delete(route(`?${new URLSearchParams({ confirm: name })}`)).then(leaveDeletedWorkflow);
  return (
    <NameDialog danger title="Delete the workflow" label={`Type “${state.name}” to confirm`} action="Delete for good" ready={(name) => !!data && name === state.name} submit={submit}>
      <p className={data?.live_answers ? "callout error" : "callout"}>
        {data ? `This deletes ${counted(data.versions, "version")}, ${counted(data.runs, "run")} and ${counted(data.live_answers, "live answer")}. It cannot be undone.` : (error ?? "Counting what goes with it…")}
      </p>
    </NameDialog>
  );
}
