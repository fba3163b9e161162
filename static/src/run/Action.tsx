import { type ReactNode, useRef, useState } from "react";
import { api, errorMessage } from "../shared/api";
import { confirmAction } from "../shared/confirm";
import { Icon } from "../shared/Icon";
import { toast } from "../shared/toast";
import { useStore } from "./store";

type Props = {
  route: string;
  /** The block that it acts on. */
  label?: string;
  body?: Record<string, unknown>;
  icon: string;
  className?: string;
  question?: string;
  onDone?: (answer: { detail: string }) => void;
  /** The answer is a new run, to go to. */
  opensRun?: boolean;
  children: string;
};

/** A button that posts to one of the run's routes, once however often it is clicked. Viewers do not get it. */
export function Action({ route, label, body, icon, className = "", question, onDone, opensRun, children }: Props): ReactNode {
  const { id, canEdit } = useStore();
  const [isBusy, setBusy] = useState(false);
  const busy = useRef(false);
  const release = () => setBusy((busy.current = false));

  async function act() {
    if (busy.current) return;
    setBusy((busy.current = true));
    try {
      if (question && !(await confirmAction(question, children))) return release();
      const answer = await api.post<{ detail: string; url: string }>(`/api/runs/${id}/${route}/`, { label, ...body });
      onDone?.(answer);
      if (opensRun) {
        addEventListener("pagehide", release, { once: true });
        return location.assign(answer.url);
      }
    } catch (error) {
      toast(errorMessage(error), "error");
    }
    release();
  }

  return (
    canEdit && (
      <button type="button" className={`button ${className}`} aria-disabled={isBusy} onClick={act}>
        <Icon name={icon} />
        {children}
      </button>
    )
  );
}
