import embed, { type EmbedOptions, type Result } from "vega-embed";
import { expressionInterpreter } from "vega-interpreter";
import type { Palette } from "../run/Chart";

const holder = document.querySelector<HTMLElement>("#chart")!;
const refuse = () => Promise.reject(new Error("A chart cannot load a URL."));
let drawn: Result | undefined;

function options({ text, muted, border, surface }: Palette): EmbedOptions {
  const guide = { labelColor: muted, titleColor: text, labelFontSize: 11, titleFontSize: 12, titleFontWeight: 600 as const };
  return {
    mode: "vega-lite",
    renderer: "svg",
    actions: false,
    ast: true,
    expr: expressionInterpreter,
    loader: { load: refuse, sanitize: refuse, http: refuse, file: refuse },
    config: {
      font: "system-ui, sans-serif",
      background: surface,
      view: { stroke: null },
      title: { color: text, subtitleColor: muted },
      axis: { ...guide, gridColor: border, domainColor: border, tickColor: border },
      legend: guide,
      header: guide,
    },
  };
}

addEventListener("message", async ({ source, data }: MessageEvent<{ spec: string; palette: Palette }>) => {
  if (source !== parent) return;
  Object.assign(document.body.style, { margin: "0", font: "14px system-ui, sans-serif", color: data.palette.text, background: data.palette.surface });
  holder.style.width = "100%";
  drawn?.finalize();
  try {
    // `usermeta` would override the options.
    drawn = await embed(holder, { ...JSON.parse(data.spec), usermeta: undefined }, options(data.palette));
  } catch (error) {
    holder.textContent = `This chart cannot be drawn. ${(error as Error).message}`;
  }
  parent.postMessage(holder.scrollHeight + 24, "*");
});
