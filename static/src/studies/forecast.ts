import { api, errorMessage } from "../shared/api";
import { element } from "../shared/dom";
import "./forecast.css";

type BlockQuote = { label: string; summary: string; cost_summary: string; note: string };
export type Quote = { summary: string; needs_budget: boolean; suggested_budget: string; blocks: BlockQuote[] };

export const blockText = ({ summary, cost_summary }: BlockQuote) => `${summary} ${cost_summary}`.trim();

/** Says in the start dialog what its choices would reuse, buy and cost. Gives the function that asks again. */
export function forecastIn(place: HTMLElement, request: () => Promise<FormData>, onQuote: (quote: Quote | null) => void) {
  let latest = 0;
  const say = (text: string) => [element("p", "muted", text)];
  const line = (block: BlockQuote) => element("p", "", element("strong", "", `${block.label}: `), blockText(block), block.note && element("span", "forecast-note", block.note));

  async function ask(): Promise<[Node[], Quote | null]> {
    const body = await request();
    if (body.get("source") === "replayed" && !body.has("recording") && !body.has("recording_from")) return [say("Choose a recording to see what is reused."), null];
    body.delete("budget");
    const quote = await api.post<Quote>("/api/quotes/", body);
    return [quote.blocks.map(line), quote];
  }

  return async () => {
    const turn = ++latest;
    if (place.hasChildNodes() || turn === 1) place.replaceChildren(...say("Working out what is reused and what is bought…"));
    const [said, quote] = await ask().catch((error): [Node[], null] => [say(`No forecast: ${errorMessage(error)}`), null]);
    if (turn !== latest) return;
    place.replaceChildren(...said);
    onQuote(quote);
  };
}
