import { showParameters } from "../runs/parameters";
import "../runs/start.css";
import { ApiError, api, errorMessage } from "../shared/api";
import { element } from "../shared/dom";
import { forecastIn, type Quote } from "../studies/forecast";

type Problem = { block: string | null; message: string };

const PROBLEMS_SHOWN = 20;

function explain(error: unknown): Node[] {
  const problems = error instanceof ApiError ? (error.body as { problems?: Problem[] } | null)?.problems : undefined;
  if (!problems?.length) return [element("p", "", errorMessage(error))];
  const lines = problems.slice(0, PROBLEMS_SHOWN).map(({ block, message }) => element("li", "", element("strong", "", block ? `${block}: ` : ""), message));
  if (problems.length > PROBLEMS_SHOWN) lines.push(element("li", "", `And ${problems.length - PROBLEMS_SHOWN} more.`));
  return [element("p", "", "The run was not started."), element("ul", "", ...lines)];
}

function prepare(form: HTMLFormElement) {
  const start = form.querySelector<HTMLButtonElement>("[type=submit]")!;
  const refusal = form.querySelector<HTMLElement>("[role=alert]")!;

  const budget = form.querySelector<HTMLFieldSetElement>(".start-budget")!;
  const amount = budget.querySelector("input")!;

  function showBudget(quote: Quote | null) {
    budget.hidden = budget.disabled = !quote?.needs_budget;
    budget.querySelector("strong")!.textContent = quote?.summary ?? "";
    amount.defaultValue = quote?.suggested_budget ?? ""; // which leaves alone whatever has been typed
  }

  function reset() {
    const source = (form.elements.namedItem("source") as RadioNodeList).value;
    for (const part of form.querySelectorAll<HTMLFieldSetElement>("[data-sources]")) {
      part.hidden = part.disabled = !part.dataset.sources!.includes(source);
    }
    start.lastElementChild!.textContent = source === "live" ? "Start live run" : "Start rehearsal";
    refusal.hidden = true;
  }

  function refuse(error: unknown) {
    refusal.replaceChildren(...explain(error));
    refusal.hidden = false;
    refusal.scrollIntoView({ block: "nearest" });
  }

  // Asked for at each opening, since the editor may have saved other parameters. No run starts without them.
  const dialog = form.closest("dialog")!;
  let parameters: ReturnType<typeof showParameters>;
  const forecast = forecastIn(form.querySelector(".start-forecast")!, request, showBudget);
  new MutationObserver(() => dialog.open && (parameters = showParameters(form)).then(forecast, refuse)).observe(dialog, { attributeFilter: ["open"] });

  async function request() {
    const body = new FormData(form);
    if (!(body.get("recording") as File | null)?.name) body.delete("recording");
    body.set("parameters", (await parameters)());
    return body;
  }

  form.onchange = ({ target }) => target === amount || (reset(), forecast());
  form.onsubmit = async (event) => {
    event.preventDefault();
    // It stays disabled while the run's page loads, so a second click starts nothing.
    if (start.ariaDisabled) return;
    start.ariaDisabled = "true";
    try {
      location.assign((await api.post<{ url: string }>("/api/runs/", await request())).url);
    } catch (error) {
      refuse(error);
      start.ariaDisabled = null;
    }
  };
  dialog.addEventListener("close", reset);
  addEventListener("pageshow", (event) => {
    if (!event.persisted) return reset(); // the browser may have restored a choice
    start.ariaDisabled = null;
    dialog.close();
  });
  reset();
}

prepare(document.querySelector("#start-run form")!);
