/** One of the icons in styles/icons.css. It is decoration unless it has a label. */
export function Icon({ name, label }: { name: string; label?: string }) {
  return <span className={`icon icon-${name}`} role={label && "img"} aria-label={label} title={label} />;
}

export function BlockIcon({ type }: { type: string }) {
  return <span className="icon icon-block" data-type={type} />;
}
