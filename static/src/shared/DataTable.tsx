import { type KeyboardEvent, type ReactNode, useId, useLayoutEffect, useState } from "react";
import { Icon } from "./Icon";
import "./table/table.css";
import { type LoadRows, type Sort, useRows } from "./table/useRows";
import { useWindow } from "./table/useWindow";
import { Value, ValueDialog } from "./table/Value";

export type { LoadRows, Sort };
export type Column<Row> = { key: string; label?: string; width?: number; value?: (row: Row) => unknown; render?: (row: Row) => ReactNode };

type Props<Row> = {
  label: string;
  columns: (string | Column<Row>)[];
  rowCount: number;
  loadRows: LoadRows<Row>;
  /** Change it when the rows have changed, to load them again. */
  version?: string | number;
  sortable?: boolean;
  onRowClick?: (row: Row, index: number) => void;
  selection?: { keys: ReadonlySet<string | number>; keyOf: (row: Row) => string | number; onToggle: (row: Row) => void };
};

const clamp = (value: number, highest: number) => Math.max(0, Math.min(value, highest));

function valueOf<Row extends object>(row: Row, { key, value }: Column<Row>): unknown {
  if (value) return value(row);
  return Object.hasOwn(row, key) ? row[key as keyof Row] : undefined;
}

/** A table of any length, which draws and loads only the rows in view. It fills its parent's height. */
export function DataTable<Row extends object = Record<string, unknown>>(props: Props<Row>) {
  const { label, rowCount, loadRows, version, sortable, onRowClick, selection } = props;
  const columns = props.columns.map((column): Column<Row> => (typeof column === "string" ? { key: column } : column));
  const id = useId();
  const [sort, setSort] = useState<Sort>(null);
  const [active, setActive] = useState({ row: 0, column: 0 }); // column 0 is the row's number
  const [opened, setOpened] = useState<{ title: string; value: unknown } | null>(null);
  const view = useWindow(rowCount);
  const { rowAt, error, retry } = useRows(loadRows, sort, `${rowCount} ${version}`, view.first, view.last);
  const activeId = active.row >= view.first && active.row <= view.last ? `${id}-${active.row}-${active.column}` : undefined;

  useLayoutEffect(() => {
    const scroller = view.scroller.current!;
    const cell = activeId && document.getElementById(activeId);
    if (!cell) return;
    const furthest = cell.offsetLeft + cell.offsetWidth - scroller.clientWidth;
    scroller.scrollLeft = Math.min(cell.offsetLeft, Math.max(scroller.scrollLeft, furthest));
  }, [active]);

  function open(row: Row, index: number, column: Column<Row>) {
    setOpened({ title: `${column.label ?? column.key}, row ${(index + 1).toLocaleString()}`, value: valueOf(row, column) });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.target !== event.currentTarget) return;
    const moves: Record<string, [number, number]> = {
      ArrowUp: [-1, 0],
      ArrowDown: [1, 0],
      ArrowLeft: [0, -1],
      ArrowRight: [0, 1],
      PageUp: [-view.pageRows, 0],
      PageDown: [view.pageRows, 0],
      Home: [-rowCount, 0],
      End: [rowCount, 0],
    };
    const move = moves[event.key];
    const row = rowAt(active.row);
    if (move) {
      const next = { row: clamp(active.row + move[0], rowCount - 1), column: clamp(active.column + move[1], columns.length) };
      setActive(next);
      view.reveal(next.row);
    } else if (!row || (event.key !== "Enter" && event.key !== " ")) return;
    else if (event.key === "Enter" && onRowClick) onRowClick(row, active.row);
    else if (columns[active.column - 1]) open(row, active.row, columns[active.column - 1]);
    else selection?.onToggle(row);
    event.preventDefault();
  }

  function header(column: Column<Row>) {
    const name = column.label ?? column.key;
    const order = sort?.column === column.key ? (sort.descending ? "descending" : "ascending") : undefined;
    const nextSort = order === "descending" ? null : { column: column.key, descending: order === "ascending" };
    const text = <span className="truncate">{name}</span>;
    return (
      <div key={column.key} role="columnheader" aria-sort={order} title={name}>
        {sortable ? (
          <button type="button" onClick={() => setSort(nextSort)}>
            {text}
            {order && <Icon name={order === "ascending" ? "arrow-up" : "arrow-down"} />}
          </button>
        ) : (
          text
        )}
      </div>
    );
  }

  function line(index: number) {
    const row = rowAt(index);
    const selected = row && selection?.keys.has(selection.keyOf(row));
    const cell = (column: number) => ({
      id: `${id}-${index}-${column}`,
      className: active.row === index && active.column === column ? "active" : undefined,
      onMouseDown: () => setActive({ row: index, column }),
    });
    return (
      <div
        key={index}
        role="row"
        aria-rowindex={index + 2}
        aria-selected={selected}
        aria-busy={!row}
        onClick={(event) => row && !(event.target as Element).closest("a, button, input") && onRowClick?.(row, index)}
      >
        <div role="rowheader" {...cell(0)}>
          {row && selection && (
            <input type="checkbox" tabIndex={-1} aria-label={`Select row ${index + 1}`} checked={selected} onChange={() => selection.onToggle(row)} />
          )}
          <span className="grow">{(index + 1).toLocaleString()}</span>
        </div>
        {columns.map((column, place) => (
          <div key={column.key} role="gridcell" {...cell(place + 1)}>
            {row && (column.render ? column.render(row) : <Value value={valueOf(row, column)} />)}
            {row && !column.render && (
              <button type="button" className="button small icon-only" tabIndex={-1} aria-label="Show the whole value" onClick={() => open(row, index, column)}>
                <Icon name="maximize-2" />
              </button>
            )}
          </div>
        ))}
      </div>
    );
  }

  const widths = [rowCount.toLocaleString().length * 8 + (selection ? 52 : 26), ...columns.map((column) => column.width ?? 140)];
  const tracks = [`${widths[0]}px`, ...columns.map((column) => (column.width ? `${column.width}px` : "minmax(0, 1fr)"))];
  return (
    <div className={onRowClick ? "data-table clickable" : "data-table"}>
      {error && (
        <div className="callout error" role="alert">
          <p className="grow">{error}</p>
          <button type="button" className="button small" onClick={retry}>
            Try again
          </button>
        </div>
      )}
      <div
        ref={view.scroller}
        role="grid"
        tabIndex={0}
        aria-label={label}
        aria-rowcount={rowCount + 1}
        aria-multiselectable={selection && true}
        aria-activedescendant={activeId}
        onScroll={view.onScroll}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: view.scrollHeight, minWidth: widths.reduce((sum, width) => sum + width) }}>
          <div className="data-window" style={{ height: Math.min(view.height, view.scrollHeight), gridTemplateColumns: tracks.join(" ") }}>
            <div role="row" aria-rowindex={1}>
              <div role="columnheader">
                <span className="visually-hidden">Row</span>
              </div>
              {columns.map(header)}
            </div>
            <div role="rowgroup" style={{ translate: `0 ${view.shift}px` }}>
              {Array.from({ length: view.last - view.first + 1 }, (_, place) => line(view.first + place))}
            </div>
          </div>
        </div>
      </div>
      {rowCount === 0 && <p className="data-empty muted">No rows</p>}
      {opened && <ValueDialog {...opened} onClose={() => setOpened(null)} />}
    </div>
  );
}
