import { createRoot } from "react-dom/client";
import "../items/items.css";
import { type MediaData, MediaPage } from "../items/MediaPage";
import { pageData } from "../shared/api";

const root = document.getElementById("media")!;
createRoot(root).render(<MediaPage {...pageData<MediaData>("media-data")} editable={"editable" in root.dataset} />);
