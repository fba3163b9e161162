import { type ReactNode, useState } from "react";
import { errorMessage } from "../../shared/api";
import { Icon } from "../../shared/Icon";
import { toast } from "../../shared/toast";
import { plain } from "../canvas/elements";
import type { Drawing } from "../drawing";
import { page } from "../page";
import { set, useEditor } from "../store";
import { keepDraftOverVersion, resolveConflict } from "../sync/saving";
import { restoreVersion } from "./History";

function Banner({ icon = "triangle-alert", text, children }: { icon?: string; text: string; children?: ReactNode }) {
  return (
    <div className="editor-banner row" role="alert">
      <Icon name={icon} />
      <p className="grow">{text}</p>
      {children}
    </div>
  );
}

function whereTheyDiffer(mine: Drawing, theirs: Drawing) {
  const texts = (drawing: Drawing) => new Map(drawing.blocks.map((block) => [block.label, JSON.stringify({ ...block, position: null })]));
  const [a, b] = [texts(mine), texts(theirs)];
  const labels = [...new Set([...a.keys(), ...b.keys()])].filter((label) => a.get(label) !== b.get(label));
  return labels.length ? ` They differ in ${labels.slice(0, 4).map((label) => `“${label}”`).join(", ")}${labels.length > 4 ? " and more" : ""}.` : "";
}

export function ImportNotices() {
  const notices = useEditor("notices");
  if (!notices.length) return null;
  return (
    <Banner icon="info" text={plain(notices.join("\n"))}>
      <button type="button" className="button small" onClick={() => set({ notices: [] })}>Dismiss</button>
    </Banner>
  );
}

export function Banners() {
  const [conflict, fault, { base, version }, drawing] = [useEditor("conflict"), useEditor("fault"), useEditor("standing"), useEditor("drawing")];
  const [busy, setBusy] = useState(false);

  function choice(label: string, ...how: Parameters<typeof resolveConflict>) {
    function resolve() {
      setBusy(true);
      resolveConflict(...how).catch((error) => toast(errorMessage(error), "error")).finally(() => setBusy(false));
    }
    return <button type="button" className={how[1] ? "button small" : "button small danger"} disabled={busy} onClick={resolve}>{label}</button>;
  }

  if (conflict) {
    return (
      <Banner text={`${conflict.saved_by || "Somebody"} changed this draft elsewhere, so your changes are not stored yet.${whereTheyDiffer(drawing, conflict.drawing)}`}>
        {choice("Take theirs, keep mine as a copy", "theirs", true)}
        {choice("Keep mine, theirs as a copy", "mine", true)}
        {choice("Discard mine", "theirs", false)}
      </Banner>
    );
  }
  if (fault) return <Banner icon="wifi-off" text={`Your changes are kept in this browser until they can be stored. ${fault}`} />;
  if (base >= version || !page.canEdit) return null;
  return (
    <Banner text={`Version ${version} was saved elsewhere while this draft had changes. It stays in the history whichever you choose.`}>
      <button type="button" className="button small" onClick={() => set({ overlay: { kind: "history" } })}>Compare</button>
      <button type="button" className="button small" onClick={keepDraftOverVersion}>Go on with the draft</button>
      <button type="button" className="button small" onClick={() => restoreVersion(version)}>Switch to version {version}</button>
    </Banner>
  );
}
