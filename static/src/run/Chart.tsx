import { useEffect, useRef, useState } from "react";

const MOST_HEIGHT = 2000;

function palette() {
  const probe = document.body.appendChild(document.createElement("span"));
  const [text, muted, border, surface] = ["text", "muted", "border", "surface"].map((token) => {
    probe.style.color = `var(--${token})`;
    return getComputedStyle(probe).color;
  });
  probe.remove();
  return { text, muted, border, surface };
}

export type Palette = ReturnType<typeof palette>;

/** A lambda can forge any spec, so it is drawn in a frame that has no origin and may fetch nothing but our script. */
export function Chart({ spec }: { spec: object }) {
  const frame = useRef<HTMLIFrameElement>(null);
  const [height, setHeight] = useState(400);
  const send = () => frame.current?.contentWindow?.postMessage({ spec: JSON.stringify(spec), palette: palette() }, "*");

  useEffect(() => {
    function resize({ source, data }: MessageEvent) {
      if (source === frame.current?.contentWindow && typeof data === "number") setHeight(Math.min(data, MOST_HEIGHT));
    }
    const theme = new MutationObserver(send);
    const system = matchMedia("(prefers-color-scheme: dark)");
    const stop = new AbortController();
    theme.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    system.addEventListener("change", send, stop);
    addEventListener("message", resize, stop);
    return () => {
      theme.disconnect();
      stop.abort();
    };
  }, []);

  return <iframe ref={frame} className="run-chart" title="Chart" src="/runs/chart/" sandbox="allow-scripts" height={height} onLoad={send} />;
}
