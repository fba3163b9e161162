/** Unsent responses, kept in this browser across a refresh, Back or a closed tab. */
import { all, announce } from "./page";

const PREFIX = "crowdhub draft ";
const KEPT_MS = 24 * 3600 * 1000;
type Draft = { at: number; fields: [name: string, value: string][] };

const fieldsOf = (form: HTMLFormElement) => all<HTMLInputElement>(form, ".question [name]");
const isTicked = (field: HTMLInputElement) => field.type === "radio" || field.type === "checkbox";

function keyOf(form: HTMLFormElement) {
  const hidden = (name: string) => form.querySelector<HTMLInputElement>(`[name=${name}]`)?.value;
  // The proof tells apart people who share a computer.
  return PREFIX + JSON.stringify([location.pathname, hidden("proof"), hidden("page")]);
}

/** Storage may be full or forbidden, and the task must work without it. */
function withStorage(use: (storage: Storage) => void) {
  try {
    use(localStorage);
  } catch {}
}

export function saveDraft(form: HTMLFormElement) {
  const fields = fieldsOf(form).filter((field) => field.checked || !isTicked(field));
  const draft: Draft = { at: Date.now(), fields: fields.map(({ name, value }) => [name, value]) };
  withStorage((storage) => storage.setItem(keyOf(form), JSON.stringify(draft)));
}

export function restoreDraft(form: HTMLFormElement) {
  let draft: Draft | undefined;
  withStorage((storage) => {
    for (const key of Object.keys(storage).filter((key) => key.startsWith(PREFIX))) {
      const stored: Draft = JSON.parse(storage[key]);
      if (Date.now() - stored.at > KEPT_MS) storage.removeItem(key);
      else if (key === keyOf(form)) draft = stored;
    }
  });
  if (!draft) return;
  const saved = Map.groupBy(draft.fields, ([name]) => name);
  const restored = fieldsOf(form).filter((field) => saved.has(field.name));
  for (const field of restored) {
    const values = saved.get(field.name)!.map(([, value]) => value);
    if (isTicked(field)) field.checked = values.includes(field.value);
    else field.value = values[0];
  }
  restored.filter((field) => !isTicked(field)).forEach(announce);
}

export const clearDraft = (form: HTMLFormElement) => withStorage((storage) => storage.removeItem(keyOf(form)));
