import { createRoot } from "react-dom/client";
import { RunPage } from "../run/RunPage";
import "../run/data.css";
import "../run/run.css";
import { RunStore, StoreContext } from "../run/store";
import type { Graph, Run } from "../run/types";
import { pageData } from "../shared/api";

const { run, graph, canEdit, publicUrl } = pageData<{ run: Run; graph: Graph; canEdit: boolean; publicUrl: string }>("run-data");
const store = new RunStore(run, graph, canEdit, publicUrl);
store.connect();

createRoot(document.getElementById("run")!).render(
  <StoreContext value={store}>
    <RunPage />
  </StoreContext>,
);
