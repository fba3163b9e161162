import { type DragEvent, type KeyboardEvent, useEffect, useId, useState } from "react";
import { BlockIcon } from "../../shared/Icon";

export type Choice = { key: string; type: string; title: string; detail: string; group?: string; pick: () => void; onDragStart?: (event: DragEvent) => void };

const SHOWN = 100;

function matching(choices: Choice[], query: string) {
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!terms.length) return choices;
  const rank = ({ title, type }: Choice) => (title.toLowerCase().startsWith(terms[0]) || type === terms[0] ? 0 : title.toLowerCase().includes(terms[0]) ? 1 : 2);
  return choices
    .filter(({ title, type, detail, group }) => terms.every((term) => `${title} ${type} ${detail} ${group ?? ""}`.toLowerCase().includes(term)))
    .sort((a, b) => rank(a) - rank(b));
}

/** A search box over a list. Arrows move, and Enter or a click picks. */
export function Picker({ label, choices, nothing = "Nothing matches." }: { label: string; choices: Choice[]; nothing?: string }) {
  const id = useId();
  const [query, setQuery] = useState("");
  const [active, setActive] = useState(0);
  const shown = matching(choices, query).slice(0, SHOWN);
  useEffect(() => void document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" }), [id, active]);

  function search(text: string) {
    setQuery(text);
    setActive(0);
  }

  function pick(choice: Choice) {
    search("");
    choice.pick();
  }

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!shown.length || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) setActive((active + step + shown.length) % shown.length);
    else pick(shown[active]);
  }

  return (
    <div className="picker">
      <input
        data-autofocus
        role="combobox"
        aria-label={label}
        aria-expanded={shown.length > 0}
        aria-controls={id}
        aria-activedescendant={shown.length ? `${id}-${active}` : undefined}
        placeholder={label}
        autoComplete="off"
        value={query}
        onChange={(event) => search(event.target.value)}
        onKeyDown={onKeyDown}
      />
      {!shown.length && <p className="muted" role="status">{query ? "Nothing matches." : nothing}</p>}
      <div id={id} role="listbox" aria-label="Matches" hidden={!shown.length}>
        {shown.map((choice, index) => (
          <div key={choice.key} role="presentation" data-group={!query && choice.group !== shown[index - 1]?.group ? choice.group : undefined}>
            <div id={`${id}-${index}`} role="option" aria-selected={index === active} title={choice.detail} draggable={!!choice.onDragStart} onDragStart={choice.onDragStart} onClick={() => pick(choice)}>
              <span className="block-symbol" data-type={choice.type}><BlockIcon type={choice.type} /></span>
              <span className="grow">
                <span className="picker-title truncate">{choice.title}</span>
                <span className="picker-detail muted small truncate">{choice.detail}</span>
              </span>
            </div>
          </div>
        ))}
      </div>
    </div>
  );
}
