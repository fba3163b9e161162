// The API reference. Swagger UI itself is a plain script, served from drf-spectacular-sidecar.
import "../reference/reference.css";
import { csrfToken } from "../shared/api";

declare const SwaggerUIBundle: (options: object) => unknown;

const reference = document.getElementById("reference")!;

SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.schema,
  deepLinking: true,
  validatorUrl: null,
  defaultModelsExpandDepth: -1,
  syntaxHighlight: false,
  requestInterceptor(request: { method?: string; headers: Record<string, string> }) {
    if (request.method && request.method !== "GET") request.headers["X-CSRFToken"] = csrfToken();
    return request;
  },
});
