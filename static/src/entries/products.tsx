import { createRoot } from "react-dom/client";
import { CanEdit } from "../products/parts";
import "../products/products.css";
import { ProductsPage } from "../products/ProductsPage";

const root = document.getElementById("products")!;

createRoot(root).render(
  <CanEdit value={"canEdit" in root.dataset}>
    <ProductsPage project={Number(root.dataset.project)} />
  </CanEdit>,
);
