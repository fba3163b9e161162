// The API reference. Swagger UI itself is a plain script, served from drf-spectacular-sidecar.
import "../reference/reference.css";
import { csrfToken } from "../shared/api";

declare const SwaggerUIBundle: (options: object) => unknown;

const reference = document.getElementById("reference")!;

SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.schema,
  showMutatedRequest: false,
  validatorUrl: null,
  filter: true, // only the routes in view are drawn, so the browser's own search misses the others
  defaultModelsExpandDepth: -1,
  syntaxHighlight: false,
  requestInterceptor(request: { method?: string; headers: Record<string, string> }) {
    if (request.method && request.method !== "GET") request.headers["X-CSRFToken"] = csrfToken();
    return request;
  },
});

// Swagger UI leaves its request editor without a name for screen readers.
new MutationObserver(() => {
  for (const editor of reference.querySelectorAll("textarea:not([aria-label])")) editor.ariaLabel = "Request body";
}).observe(reference, { childList: true, subtree: true });
