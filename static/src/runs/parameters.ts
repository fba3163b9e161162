import { api } from "../shared/api";
import { element } from "../shared/dom";

type Parameter = { name: string; is_text: boolean; default: string; value: string };

function controlFor({ is_text, default: usual, value }: Parameter) {
  if (is_text || !/^(true|false)$/.test(usual)) return element(value.includes("\n") ? "textarea" : "input");
  return element("select", "", ...["true", "false"].map((choice) => new Option(choice)));
}

/** As typed where that is JSON, so that a long number keeps its digits. The server reads other text by the default's type. */
function asJson({ is_text }: Parameter, text: string) {
  try {
    return is_text || JSON.parse(text) === null ? JSON.stringify(text) : text;
  } catch {
    return JSON.stringify(text);
  }
}

/** Draws a field for each of the workflow's parameters. Gives the function that reads the changed ones, as JSON. */
export async function showParameters(form: HTMLFormElement) {
  const fields = new FormData(form);
  const query = new URLSearchParams({ version: String(fields.get("version") ?? ""), like: form.dataset.like ?? "" });
  const parameters = await api.get<Parameter[]>(`/api/workflows/${fields.get("workflow")}/parameters/?${query}`);
  const controls = parameters.map((parameter, index) => Object.assign(controlFor(parameter), { id: `start-parameter-${index}`, value: parameter.value }));
  const rows = parameters.map(({ name }, index) => element("div", "field", Object.assign(element("label", "", name), { htmlFor: controls[index].id }), controls[index]));
  const group = form.querySelector<HTMLElement>(".start-parameters")!;
  group.lastElementChild!.replaceChildren(...rows);
  group.hidden = !rows.length;
  return () => {
    const changed = parameters.flatMap((each, index) => (controls[index].value === each.default ? [] : `${JSON.stringify(each.name)}: ${asJson(each, controls[index].value)}`));
    return `{${changed.join(", ")}}`;
  };
}
