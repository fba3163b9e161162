/** Changes that the server has not confirmed stay in the browser, under a key for each tab, until it has. */
import { type Drawing, newId } from "../drawing";
import { page } from "../page";

export type Backup = { drawing: Drawing; revision: number; base: number };

const ownKey = page.backupKey + newId();

export function keepBackup(backup: Backup | null) {
  try {
    if (backup) localStorage.setItem(ownKey, JSON.stringify(backup));
    else localStorage.removeItem(ownKey);
  } catch {
    // Storage is full or switched off. The browser still asks before the tab closes.
  }
}

/** Takes over what an earlier tab left behind, other than copies of `stored`. */
export function takeBackup(stored: Drawing): Backup | null {
  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(page.backupKey))) {
    const backup: Backup = JSON.parse(localStorage.getItem(key)!);
    localStorage.removeItem(key);
    if (JSON.stringify(backup.drawing) === JSON.stringify(stored)) continue;
    keepBackup(backup);
    return backup;
  }
  return null;
}
