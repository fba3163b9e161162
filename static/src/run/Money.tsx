import { useEffect, useId, useRef, useState } from "react";
import { api, errorMessage } from "../shared/api";
import { Icon } from "../shared/Icon";
import { toast } from "../shared/toast";
import { Action } from "./Action";
import { useOverview, useRun, useStore } from "./store";
import { useFetched } from "./useFetched";

type Lack = { scope: "run" | "schedule" | "project"; id: number; summary: string; suggested_budget: string };
type Account = { currency: string; reserved: number; spent: number; text: Record<"budget" | "reserved" | "spent", string | null> };
type Standing = { run: number; budget: string; accounts: Account[]; waiting: { run: number; label: string; lacks: Lack[] }[] };

const PAUSE_MS = 1000;
const POLL_MS = 5000;

export const OUT_OF_BUDGET = "Out of budget.";

function BudgetForm({ suggested, onSaved }: { suggested: string; onSaved: () => void }) {
  const { id } = useStore();
  const field = useId();
  function save(form: FormData) {
    api.put(`/api/runs/${id}/budget/`, { budget: form.get("budget") }).then(onSaved, (error) => toast(errorMessage(error), "error"));
  }
  return (
    <form className="row run-budget" onSubmit={(event) => (event.preventDefault(), save(new FormData(event.currentTarget)))}>
      <label htmlFor={field}>New budget</label>
      <input key={suggested} id={field} type="text" name="budget" defaultValue={suggested} maxLength={300} autoComplete="off" required />
      <button className="button primary">Set budget</button>
    </form>
  );
}

/** What a live run has spent and, at a limit, the two ways on. */
export function MoneyBanners() {
  const { blocks } = useStore();
  useOverview();
  // Most runs are free, and their page asks for nothing.
  const maySpend = useRef("maySpend" in document.getElementById("run")!.dataset);
  maySpend.current ||= [...blocks.values()].some((view) => view.reason?.startsWith(OUT_OF_BUDGET));
  return maySpend.current && <Spending />;
}

function Spending() {
  const store = useStore();
  useOverview();
  const { ended_at } = useRun();
  const [isEditing, setEditing] = useState(false);
  const { data, reload } = useFetched<Standing>(`/api/runs/${store.id}/money/`, store.overview, PAUSE_MS);
  // Payments are made in the background, and send no event.
  const mayChange = Boolean(data && (data.waiting.length || data.accounts.some((account) => account.reserved || !ended_at)));
  useEffect(() => {
    const timer = mayChange ? setInterval(() => document.hidden || reload(), POLL_MS) : 0;
    return () => clearInterval(timer);
  }, [mayChange, reload]);
  if (!data) return null;

  const project = `/projects/${store.projectId}`;
  const [first] = data.waiting;
  const own = first?.lacks.find((lack) => lack.scope === "run");
  const said = data.accounts.map(({ text, reserved }) => `${text.spent} spent${reserved ? ` and ${text.reserved} reserved` : ""}${text.budget ? `, of ${text.budget}` : ""}`);
  return (
    <>
      {first && (
        <div className="run-banner warning">
          <Icon name="wallet" />
          <p className="grow">
            <strong>{first.label}</strong>
            {data.waiting.length > 1 ? ` and ${data.waiting.length - 1} more wait` : " waits"} for money. {first.lacks.map((lack) => lack.summary).join(" ")}
          </p>
          {store.canEdit && own && <BudgetForm suggested={own.suggested_budget} onSaved={reload} />}
          {first.lacks.map(({ scope, id }) => scope !== "run" && (
            <a key={scope} className="button" href={scope === "project" ? `${project}/money/` : `${project}/schedules/${id}/`}>
              {scope === "project" ? "The project’s budget" : "The schedule’s budget"}
            </a>
          ))}
          <Action route="finish" icon="skip-forward" onDone={reload} question="The blocks that wait for money will buy nothing more, and the run goes on with the answers that they have.">
            Finish with what there is
          </Action>
        </div>
      )}
      {said.length > 0 && (
        <div className="run-banner neutral">
          <Icon name="wallet" />
          <p className="grow">
            {data.run !== store.id && `Run ${data.run}, which pays for this one: `}
            {said.join(" · ")}
          </p>
          {store.canEdit && !own && (isEditing ? <BudgetForm suggested={data.budget} onSaved={() => (setEditing(false), reload())} /> : (
            <button type="button" className="button small" onClick={() => setEditing(true)}>
              Change budget
            </button>
          ))}
          <a className="button small" href={`${project}/money/?view=blocks&run=${store.id}`}>
            Spending
          </a>
        </div>
      )}
    </>
  );
}
