export function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className = "", ...children: (Node | string)[]) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Handle clicks on everything that matches, now or later. */
export function onClick(selector: string, handle: (target: HTMLElement) => void) {
  document.addEventListener("click", (event) => {
    const target = (event.target as Element).closest<HTMLElement>(selector);
    if (target) handle(target);
  });
}
