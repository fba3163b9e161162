/** Keeps the server's draft equal to the canvas. Requests go one at a time, each naming the revision before it. */
import { api, ApiError, errorMessage } from "../../shared/api";
import { toast } from "../../shared/toast";
import { type Drawing, withPositions } from "../drawing";
import { type Draft, page, route, type Standing } from "../page";
import { set, show, state, watch } from "../store";
import { keepBackup, takeBackup } from "./backup";
import { check } from "./checking";

const PAUSE = 600;
const RETRY = 3000;

let timer = 0;
let queue: Promise<unknown> = Promise.resolve();
/** Sent, with no reply. The server may have it, so it goes again before anything newer. */
let unconfirmed: Drawing | null = null;

const unsent = () => state.drawing !== state.stored;
const isConflict = (error: unknown) => error instanceof ApiError && error.status === 409;
const backUp = () => keepBackup(unsent() ? { drawing: state.drawing, revision: state.standing.revision, base: state.standing.base } : null);

function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

function sendAfter(delay: number) {
  clearTimeout(timer);
  timer = setTimeout(() => inTurn(send), delay);
}

/** Whether the server now holds what is on the canvas. */
async function send(): Promise<boolean> {
  try {
    while ((unconfirmed || unsent()) && !state.conflict) {
      const drawing = (unconfirmed ??= state.drawing);
      const { revision, base } = state.standing;
      try {
        set({ standing: await api.put<Standing>(route("draft/"), { drawing, revision, base }), stored: drawing, fault: "" });
      } catch (error) {
        if (error instanceof ApiError && [400, 413].includes(error.status)) unconfirmed = null;
        if (!isConflict(error)) throw error;
        set({ conflict: await api.get<Draft>(route("draft/")), fault: "" });
      }
      unconfirmed = null;
    }
  } catch (error) {
    set({ fault: errorMessage(error) });
    sendAfter(RETRY);
  }
  backUp();
  return !unsent() && !state.conflict;
}

/** Undo must not reach back past somebody else's work, so it does only where the user asked for the replacement. */
function adopt({ drawing: given, notices = [], ...standing }: Draft, undoable: boolean) {
  const drawing = withPositions(given, state.ports);
  show(drawing, { stored: drawing, standing, notices, conflict: null, future: [], past: undoable ? [...state.past, state.drawing] : [] });
  backUp();
}

async function catchUp() {
  if (unsent() || state.conflict) return;
  const theirs = await api.get<Draft>(route("draft/")).catch(() => null);
  const { revision, version, changed } = state.standing;
  if (!theirs || unsent() || (theirs.revision === revision && theirs.version === version && theirs.changed === changed)) return;
  const { drawing: _, ...standing } = theirs;
  if (theirs.revision === revision && theirs.changed) return set({ standing });
  adopt(theirs, false);
  toast(theirs.changed ? `Updated with changes that ${theirs.saved_by || "somebody"} made elsewhere.` : `Updated to version ${theirs.version}, which was saved elsewhere.`, "info");
}

/** Does something with the stored draft, once that is what the canvas shows. Gives false, and says why, if it failed. */
export function withStoredDraft(work: () => Promise<unknown>): Promise<boolean> {
  return inTurn(async () => {
    if (!(await send())) {
      if (state.fault) toast(state.fault, "warning");
      return false;
    }
    try {
      await work();
      return true;
    } catch (error) {
      const problems = error instanceof ApiError && (error.body as { problems?: unknown[] } | null)?.problems;
      if (problems) set({ inspected: "workflow" });
      if (isConflict(error)) await catchUp();
      toast(errorMessage(error), problems || isConflict(error) ? "warning" : "error");
      return false;
    }
  });
}

export async function saveVersion({ quietly = false } = {}): Promise<boolean> {
  if (!page.canEdit) return false;
  await check(); // arcs may be about to follow a renamed port
  return withStoredDraft(async () => {
    const { revision, base, version } = state.standing;
    const standing = await api.post<Standing>(route("versions/"), { revision, base });
    set({ standing });
    if (standing.version !== version) toast(`Saved version ${standing.version}.`);
    else if (!quietly) toast(`Nothing has changed since version ${version}.`, "info");
  });
}

function replaceDraft(request: (revision: number) => Promise<Draft>) {
  return withStoredDraft(async () => adopt(await request(state.standing.revision), true));
}

export const restore = (version: number) => replaceDraft((revision) => api.post(route("restore/"), { version, revision }));

export const importFile = (file: File) =>
  replaceDraft((revision) => {
    const form = new FormData();
    form.set("file", file);
    form.set("revision", String(revision));
    return api.post(route("import/"), form);
  });

/** The user has seen that a newer version exists, and goes on with the draft. */
export function keepDraftOverVersion() {
  void inTurn(async () => set({ standing: { ...state.standing, base: state.standing.version }, drawing: { ...state.drawing } }));
}

/** The drawing that does not stay here becomes a workflow of its own, unless it is ours and the user discards it. */
export async function resolveConflict(stays: "mine" | "theirs", keepOther: boolean) {
  const theirs = state.conflict!;
  if (keepOther) {
    const [drawing, whose] = stays === "mine" ? [theirs.drawing, "their"] : [state.drawing, "my"];
    const copy = await api.post<{ name: string }>("/api/workflows/", { project: page.project, name: `${state.name.slice(0, 180)} (${whose} copy)`, drawing });
    toast(`Kept as “${copy.name}” in this project.`);
  }
  if (stays === "theirs") return adopt(theirs, false);
  set({ conflict: null, standing: { ...state.standing, revision: theirs.revision }, drawing: { ...state.drawing } });
}

export function leaveDeletedWorkflow() {
  set({ stored: state.drawing });
  backUp();
  location.assign(`/projects/${page.project}/`);
}

export function startSaving() {
  addEventListener("focus", () => inTurn(catchUp));
  addEventListener("pageshow", (event) => event.persisted && inTurn(catchUp));
  if (!page.canEdit) return;
  watch("drawing", () => sendAfter(PAUSE));
  addEventListener("online", () => sendAfter(0));
  const sendNow = () => {
    backUp();
    void inTurn(send);
  };
  addEventListener("pagehide", sendNow);
  document.addEventListener("visibilitychange", sendNow);
  addEventListener("beforeunload", (event) => {
    if (!unsent()) return;
    sendNow();
    event.preventDefault();
  });
  // A link waits for the draft, so that leaving straight after a change asks no question.
  document.addEventListener("click", async (event) => {
    const link = (event.target as Element).closest<HTMLAnchorElement>("a[href^='/']:not([target], [download])");
    if (!link || !unsent() || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    await inTurn(send);
    location.assign(link.href);
  });

  const backup = takeBackup(page.draft.drawing);
  if (!backup) return;
  set({ drawing: backup.drawing, past: [state.drawing], standing: { ...state.standing, revision: backup.revision, base: backup.base } });
  toast("Recovered changes that had not reached the server.", "info");
}
