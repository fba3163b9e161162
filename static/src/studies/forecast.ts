import { api, errorMessage } from "../shared/api";
import { element } from "../shared/dom";
import "./forecast.css";

type Forecast = { label: string; summary: string; note: string };

/** Says in the start dialog what its choices would reuse and buy. Gives the function that asks again. */
export function forecastIn(place: HTMLElement, request: () => Promise<FormData>) {
  let latest = 0;
  const say = (text: string) => [element("p", "muted", text)];
  const line = ({ label, summary, note }: Forecast) => element("p", "", element("strong", "", `${label}: `), summary, note && element("span", "forecast-note", note));

  async function lines() {
    const body = await request();
    if (body.get("source") === "replayed" && !body.has("recording") && !body.has("recording_from")) return say("Choose a recording to see what is reused.");
    return (await api.post<Forecast[]>("/api/forecasts/", body)).map(line);
  }

  return async () => {
    const turn = ++latest;
    if (place.hasChildNodes() || turn === 1) place.replaceChildren(...say("Working out what is reused and what is bought…"));
    const said = await lines().catch((error) => say(`No forecast: ${errorMessage(error)}`));
    if (turn === latest) place.replaceChildren(...said);
  };
}
