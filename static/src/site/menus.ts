import { onClick } from "../shared/dom";

const GAP = 4;

function place(menu: HTMLElement, button: HTMLElement) {
  const anchor = button.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = menu;
  const fitsBelow = anchor.bottom + GAP + height < innerHeight;
  const fitsRight = anchor.left + width + GAP < document.documentElement.clientWidth;
  menu.style.top = `${Math.max(GAP, fitsBelow ? anchor.bottom + GAP : anchor.top - GAP - height)}px`;
  menu.style.left = `${Math.max(GAP, fitsRight ? anchor.left : anchor.right - width)}px`;
}

onClick("[popovertarget]", (button) => {
  const menu = document.getElementById(button.getAttribute("popovertarget")!);
  if (menu?.matches(".menu")) requestAnimationFrame(() => place(menu, button));
});
onClick(".menu[popover] :is(a, button)", (item) => item.closest<HTMLElement>(".menu")!.hidePopover());
