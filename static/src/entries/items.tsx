import { createRoot } from "react-dom/client";
import "../items/items.css";
import { type ItemsData, ItemsPage } from "../items/ItemsPage";
import { pageData } from "../shared/api";

const root = document.getElementById("items")!;
createRoot(root).render(<ItemsPage {...pageData<ItemsData>("items-data")} editable={"editable" in root.dataset} />);
