import { type MouseEvent, useId } from "react";
import { errorMessage } from "../shared/api";
import { element } from "../shared/dom";
import { Icon } from "../shared/Icon";
import { toast } from "../shared/toast";
import { routeOf } from "./format";

const TABLE_FORMATS = { csv: "CSV", xlsx: "Excel", json: "JSON" };
const CHART_FORMATS = { svg: "SVG", png: "PNG", json: "JSON" };
const MAY_BE_REFUSED = ["xlsx", "svg", "png"];

/** A table can pass Excel's limits and a chart can fail to draw, and a plain link could only save the refusal or fail without a word. */
async function fetchFile(event: MouseEvent<HTMLAnchorElement>) {
  event.preventDefault();
  const url = event.currentTarget.href;
  const notice = setTimeout(() => toast("Preparing the file…", "info"), 1000);
  try {
    const response = await fetch(url, { redirect: "error" });
    if (!response.ok) throw new Error((await response.json()).detail);
    const [, plain, encoded] = response.headers.get("Content-Disposition")!.match(/filename="(.*)"|''(.*)/)!;
    const link = element("a");
    link.download = plain ?? decodeURIComponent(encoded);
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (error) {
    toast(errorMessage(error), "error");
  }
  clearTimeout(notice);
}

type Props = { runId: number; query: Record<string, string>; isTable: boolean; isChart?: boolean; primary?: boolean };

export function Download({ runId, query, isTable, isChart, primary }: Props) {
  const menu = useId();
  return (
    <>
      <button type="button" className={primary ? "button small primary" : "button small"} popoverTarget={menu} aria-label={`Download ${query.input ?? query.label}`}>
        <Icon name="download" />
        Download
      </button>
      <div className="menu" id={menu} popover="auto">
        {Object.entries(isTable ? TABLE_FORMATS : isChart ? CHART_FORMATS : { json: "JSON" }).map(([format, name]) => (
          <a key={format} href={routeOf(runId, "download", { ...query, format })} download onClick={MAY_BE_REFUSED.includes(format) ? fetchFile : undefined}>
            {name}
          </a>
        ))}
      </div>
    </>
  );
}
