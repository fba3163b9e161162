import { useLayoutEffect, useRef, useState } from "react";

const ROW_HEIGHT = 32; // the header's too
// Browsers cap an element's height. Past this, one pixel of scrolling moves the rows by several.
const MAX_HEIGHT = 6_000_000;

/** Which rows a scrolling element shows. */
export function useWindow(rowCount: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState(0);
  const [scrollTop, setScrollTop] = useState(0);
  useLayoutEffect(() => {
    const element = scroller.current!;
    const observer = new ResizeObserver(() => setHeight(element.clientHeight));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  const fullHeight = (rowCount + 1) * ROW_HEIGHT;
  const scrollHeight = Math.min(fullHeight, MAX_HEIGHT);
  const maxScroll = Math.max(0, scrollHeight - height);
  const maxOffset = Math.max(0, fullHeight - height);
  const scale = maxScroll ? maxOffset / maxScroll : 1;
  const offset = scrollTop >= maxScroll - 1 ? maxOffset : Math.max(0, scrollTop) * scale;
  const first = Math.min(Math.floor(offset / ROW_HEIGHT), Math.max(0, rowCount - 1));
  const pageRows = Math.max(1, Math.floor(height / ROW_HEIGHT) - 1);
  const onScroll = () => setScrollTop(scroller.current!.scrollTop);

  function reveal(row: number) {
    const top = row * ROW_HEIGHT;
    const lowest = top + 2 * ROW_HEIGHT - height;
    if (top < offset) scroller.current!.scrollTop = Math.floor(top / scale);
    else if (lowest > offset) scroller.current!.scrollTop = Math.ceil(lowest / scale);
    onScroll();
  }

  const last = Math.min(rowCount - 1, first + pageRows + 1);
  return { scroller, onScroll, reveal, height, scrollHeight, first, last, pageRows, shift: first * ROW_HEIGHT - offset };
}
