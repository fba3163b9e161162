import { Panel } from "@xyflow/react";
import { duration } from "../../run/format";
import { Message } from "../form/context";
import { counted } from "../page";
import { useEditor } from "../store";

const MOST_NAMED = 8;

export function LevelsNote() {
  const levels = useEditor("levels");
  if (!levels) return null;
  if (typeof levels === "string") return <Panel position="top-center" className="levels-note" role="status"><Message text={levels} /></Panel>;
  const { count, path, run, seconds } = levels;
  const named = path.length > MOST_NAMED ? [...path.slice(0, MOST_NAMED - 2), "…", path.at(-1)] : path;
  return (
    <Panel position="top-center" className="levels-note" role="status">
      <strong>{counted(count, "level")}.</strong> {count > 0 && `Critical path: ${named.join(" → ")}`}
      <div className="muted">{run ? <>By the times of <a href={`/runs/${run}/`}>run {run}</a>, where it took {duration(seconds!)}.</> : "By the number of blocks, until a run has finished."}</div>
    </Panel>
  );
}
