import { type KeyboardEvent, type ReactNode, useId } from "react";

type Props<Id> = {
  label: string;
  tabs: { id: Id; label: ReactNode }[];
  selected: Id;
  onSelect: (id: Id) => void;
  /** The selected tab's content. */
  children: ReactNode;
};

export function Tabs<Id extends string>({ label, tabs, selected, onSelect, children }: Props<Id>) {
  const panel = useId();
  const current = tabs.findIndex((tab) => tab.id === selected);

  function onKeyDown(event: KeyboardEvent) {
    const wanted = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: -1 }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    const index = (wanted + tabs.length) % tabs.length;
    onSelect(tabs[index].id);
    (event.currentTarget.children[index] as HTMLElement).focus();
  }

  return (
    <>
      <div className="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
        {tabs.map((tab, index) => (
          <button
            key={tab.id}
            id={`${panel}-${index}`}
            type="button"
            role="tab"
            aria-selected={index === current}
            aria-controls={panel}
            tabIndex={index === current ? 0 : -1}
            onClick={() => onSelect(tab.id)}
          >
            {tab.label}
          </button>
        ))}
      </div>
      <div id={panel} className="tab-panel" role="tabpanel" aria-labelledby={`${panel}-${current}`} tabIndex={0}>
        {children}
      </div>
    </>
  );
}
