import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { Icon } from "./Icon";

type Props = { title: string; onClose: () => void; wide?: boolean; footer?: ReactNode; children: ReactNode };

/** A modal dialog, open for as long as it is rendered. A child with `data-autofocus` gets the focus. */
export function Dialog({ title, onClose, wide, footer, children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = ref.current!;
    dialog.showModal();
    dialog.querySelector<HTMLElement>("[data-autofocus]")?.focus();
    return () => dialog.close(); // gives the focus back
  }, []);
  return (
    <dialog
      ref={ref}
      className={wide ? "dialog wide" : "dialog"}
      aria-labelledby={titleId}
      onClose={(event) => event.target === ref.current && !ref.current.open && onClose()}
    >
      <header>
        <h2 id={titleId}>{title}</h2>
        <button type="button" className="button ghost small icon-only" aria-label="Close" onClick={onClose}>
          <Icon name="x" />
        </button>
      </header>
      {children}
      {footer && <footer>{footer}</footer>}
    </dialog>
  );
}
