import type { ComponentProps } from "react";
import { Icon } from "../shared/Icon";

export function IconButton({ icon, label, keys, ...rest }: { icon: string; label: string; keys?: string } & ComponentProps<"button">) {
  return (
    <button type="button" className="button ghost small icon-only" aria-label={label} title={keys ? `${label} (${keys})` : label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
