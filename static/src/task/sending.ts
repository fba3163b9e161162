/** Sends a page without leaving it, and keeps trying until the server has it. Sending one twice is safe. */
import { element } from "../shared/dom";
import { clearDraft } from "./drafts";
import { say } from "./page";

const TIMEOUT_MS = 30_000;
const LONGEST_PAUSE_MS = 10_000;

function tell(form: HTMLFormElement, key: string) {
  if (document.querySelector(`.sending-notice[data-says=${key}]`)) return;
  document.querySelector(".sending-notice")?.remove();
  const notice = element("div", "callout warning sending-notice", say(key));
  Object.assign(notice, { role: "alert", dir: "auto" });
  notice.dataset.says = key;
  form.after(notice);
}

/** The server's answer, or null where trying again may help. */
async function attempt(address: string, body: URLSearchParams) {
  try {
    const response = await fetch(address, { method: "POST", body, headers: { "X-Requested-With": "fetch" }, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.status >= 500 || response.status === 408 || response.status === 429) return null;
    return { status: response.status, html: await response.text() };
  } catch {
    return null;
  }
}

function pause(ms: number) {
  return new Promise((resolve) => {
    setTimeout(resolve, ms * (0.5 + Math.random() / 2)); // a whole crowd must not return at the same moment
    addEventListener("online", resolve, { once: true });
  });
}

/** Gives the next page, or this one with its errors. */
export async function send(form: HTMLFormElement, submitter: HTMLElement | null): Promise<Document | null> {
  const body = new URLSearchParams(new FormData(form, submitter) as unknown as string[][]);
  const address = form.getAttribute("action") || location.href;
  // The first try may have arrived, and a change made after it would be lost unseen.
  form.inert = true;
  let answer;
  for (let wait = 500; !(answer = await attempt(address, body)); wait = Math.min(wait * 2, LONGEST_PAUSE_MS)) {
    tell(form, "retrying");
    await pause(wait);
  }
  const page = new DOMParser().parseFromString(answer.html, "text/html");
  // A hotel's sign-in page also answers 200.
  if ((answer.status === 200 || answer.status === 400) && page.querySelector(".task main")) {
    if (answer.status === 200) clearDraft(form);
    return page;
  }
  form.inert = false;
  tell(form, "not_accepted");
  return null;
}
