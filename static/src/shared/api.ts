export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 where the server could not be reached. */
    readonly status: number,
    /** The server's JSON: `{detail}`, or messages by field. */
    readonly body: unknown = null,
  ) {
    super(message);
  }
}

function describe(problem: unknown): string {
  if (problem === null) return "";
  if (typeof problem !== "object") return String(problem);
  if (Array.isArray(problem)) return problem.map(describe).join(" ");
  if ("detail" in problem) return describe(problem.detail);
  return Object.entries(problem)
    .map(([field, messages]) => (field === "non_field_errors" ? "" : `${field}: `) + describe(messages))
    .join(" ");
}

/** Integers past 2^53 would be rounded. They are kept as raw JSON, which `JSON.stringify` writes digit for digit. */
function parse(text: string) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key, value, context?: { source?: string }) => {
    const rounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? "");
    return rounded ? (JSON as JSON & { rawJSON(text: string): unknown }).rawJSON(context!.source!) : value;
  });
}

export const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";

/** `send` stands in for `fetch`, for an upload that reports its progress. */
type Options = RequestInit & { send?: typeof fetch };

async function request<T>(method: string, url: string, body?: unknown, init?: Options): Promise<T> {
  const headers = new Headers(init?.headers);
  headers.set("Accept", "application/json");
  headers.set("X-CSRFToken", csrfToken());
  const isForm = body instanceof FormData;
  if (body !== undefined && !isForm) headers.set("Content-Type", "application/json");
  const response = await (init?.send ?? fetch)(url, { ...init, method, headers, mode: "same-origin", body: isForm ? body : JSON.stringify(body) }).catch((error) => {
    throw init?.signal?.aborted ? error : new ApiError("The server cannot be reached. Check that it is running, and try again.", 0);
  });
  if (response.redirected && new URL(response.url).pathname === "/sign-in/") {
    throw new ApiError("You have been signed out. Sign in again in another tab, then retry.", 401);
  }
  if (response.ok) {
    const text = await response.text();
    return text ? parse(text) : (undefined as T);
  }
  const problem: unknown = await response.json().catch(() => null);
  throw new ApiError(describe(problem) || `The server answered with error ${response.status}.`, response.status, problem);
}

const sender = (method: string) => <T = unknown>(url: string, body?: unknown, init?: Options) => request<T>(method, url, body, init);

export const api = {
  get: <T = unknown>(url: string, init?: RequestInit) => request<T>("GET", url, undefined, init),
  post: sender("POST"),
  put: sender("PUT"),
  patch: sender("PATCH"),
  delete: sender("DELETE"),
};

export const errorMessage = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** What a template passed with `{{ value|json_script:"id" }}`. */
export const pageData = <T>(id: string): T => parse(document.getElementById(id)!.textContent!);
