import { lazy, Suspense } from "react";
import { createPortal } from "react-dom";
import { Canvas } from "./canvas/Canvas";
import { page } from "./page";
import { Banners, ImportNotices } from "./panels/Banners";
import { Delete, Rename, Shortcuts } from "./panels/dialogs";
import { Actions, Status } from "./panels/Header";
import { History } from "./panels/History";
import { AddDialog, ConnectDialog, FindDialog, InputDialog, Palette } from "./panels/pickers";
import { SidePanel } from "./panels/SidePanel";
import { blockWith, useEditor } from "./store";

const Trial = lazy(() => import("./panels/Trial"));
const DIALOGS = { connect: ConnectDialog, input: InputDialog, find: FindDialog, history: History, shortcuts: Shortcuts, rename: Rename, delete: Delete };

function OpenDialog() {
  const overlay = useEditor("overlay");
  if (!overlay) return null;
  if (overlay.kind === "add") return <AddDialog placement={overlay.placement} />;
  const Shown = DIALOGS[overlay.kind];
  return <Shown />;
}

function OpenTrial() {
  const trial = useEditor("trial");
  useEditor("drawing");
  return trial && blockWith(trial.block) && <Suspense fallback={<div className="trial" />}><Trial id={trial.block} attempt={trial.attempt} /></Suspense>;
}

export function Editor() {
  return (
    <>
      {createPortal(<Status />, document.getElementById("editor-status")!)}
      {createPortal(<Actions />, document.getElementById("page-actions")!)}
      <Banners />
      <ImportNotices />
      <div className="workbench">
        {page.canEdit && <Palette />}
        <Canvas />
        <SidePanel />
        <OpenTrial />
      </div>
      <OpenDialog />
    </>
  );
}
