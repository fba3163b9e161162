import { createRoot } from "react-dom/client";
import { Editor } from "../editor/Editor";
import "../editor/editor.css";
import { listenToKeys } from "../editor/keys";
import { startChecking } from "../editor/sync/checking";
import { startOverlays } from "../editor/sync/overlays";
import { startSaving } from "../editor/sync/saving";

void startChecking();
startOverlays();
startSaving();
listenToKeys();
createRoot(document.getElementById("editor")!).render(<Editor />);
