import { createPortal } from "react-dom";
import { CONNECTION_TEXT } from "../runs/socket";
import { Icon } from "../shared/Icon";
import { StateBadge } from "../shared/StateBadge";
import { Tabs } from "../shared/Tabs";
import { Action } from "./Action";
import { setParams, useParam } from "./address";
import { Banners } from "./Banners";
import { BlockPanel } from "./BlockPanel";
import { duration } from "./format";
import { RunGraph } from "./RunGraph";
import { isHeld, useClock, useConnection, useOverview, useRun, useRunState, useStore } from "./store";
import { Timeline } from "./Timeline";

const VIEWS = [
  { id: "graph", label: "Graph" },
  { id: "timeline", label: "Timeline" },
];

function Status() {
  const connection = useConnection();
  return (
    <>
      <StateBadge state={useRunState()} />
      {connection !== "open" && (
        <span className="badge danger">
          <Icon name="wifi-off" />
          {CONNECTION_TEXT[connection]}
        </span>
      )}
    </>
  );
}

function Pace() {
  const { startedAt } = useStore();
  const { steps, steps_done, ended_at } = useRun();
  const now = useClock(!ended_at);
  const elapsed = ended_at ? duration(ended_at - startedAt) : duration(Math.max(1, Math.floor(now - startedAt))).replace(".0", "");
  return `${steps_done.toLocaleString()} of ${steps.toLocaleString()} steps · ${elapsed}`;
}

function Actions() {
  const state = useRunState();
  useOverview();
  const views = [...useStore().blocks.values()];
  if (state === "finished") return null;
  if (state === "failed" || state === "cancelled") {
    return (
      <Action key="retry" route="retry" icon="refresh-cw" className="primary">
        Retry
      </Action>
    );
  }
  return (
    <>
      {views.some((view) => view.state === "failed") && (
        <Action route="retry" icon="refresh-cw">
          Retry failed
        </Action>
      )}
      {views.some((view) => ["not_started", "running", "waiting"].includes(view.state) && !view.held) && (
        <Action route="suspend" icon="pause">
          Suspend
        </Action>
      )}
      {views.some(isHeld) && (
        <Action route="resume" icon="play" className="primary">
          Resume
        </Action>
      )}
      <Action route="cancel" icon="square" className="danger" question="No further block will start, and open tasks will close. Answers given so far are kept, and you can retry the run.">
        Cancel run
      </Action>
    </>
  );
}

export function RunPage() {
  const { graph } = useStore();
  const view = useParam("view") === "timeline" ? "timeline" : "graph";
  const label = useParam("block");
  const block = graph.blocks.find((block) => block.label === label);
  return (
    <>
      {createPortal(<Status />, document.getElementById("run-status")!)}
      {createPortal(<Pace />, document.getElementById("run-pace")!)}
      {createPortal(<Actions />, document.getElementById("run-actions")!)}
      <Banners />
      <div className="run-body">
        <div className="run-main">
          <Tabs label="View" tabs={VIEWS} selected={view} onSelect={(id) => setParams({ view: id === "graph" ? null : id })}>
            {view === "graph" ? <RunGraph /> : <Timeline />}
          </Tabs>
        </div>
        {block && <BlockPanel key={block.label} block={block} />}
      </div>
    </>
  );
}
