import { createRoot } from "react-dom/client";
import { RunPage } from "../run/RunPage";
import "../run/data.css";
import "../run/run.css";
import { RunStore, StoreContext } from "../run/store";
import type { Graph, Run } from "../run/types";
import { pageData } from "../shared/api";

const { run, graph, canEdit, publicUrl, productsUrl } = pageData<{ run: Run; graph: Graph; canEdit: boolean; publicUrl: string; productsUrl: string }>("run-data");
const store = new RunStore(run, graph, canEdit, publicUrl, productsUrl);
store.connect();

createRoot(document.getElementById("run")!).render(
  <StoreContext value={store}>
    <RunPage />
  </StoreContext>,
);
