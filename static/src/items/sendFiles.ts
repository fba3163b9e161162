import { api } from "../shared/api";

/** Posts a form as `api` does, but through XMLHttpRequest: `fetch` cannot say how much has been sent. */
export function sendFiles<Answer>(url: string, form: FormData, signal: AbortSignal, onProgress: (share: number) => void): Promise<Answer> {
  const send: typeof fetch = (_url, init) =>
    new Promise((resolve, reject) => {
      const request = new XMLHttpRequest();
      request.open("POST", url);
      new Headers(init!.headers).forEach((value, name) => request.setRequestHeader(name, value));
      request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
      request.onload = () => resolve(new Response(request.responseText, { status: request.status }));
      request.onerror = request.onabort = reject;
      signal.addEventListener("abort", () => request.abort());
      request.send(form);
    });
  return api.post<Answer>(url, form, { signal, send });
}
