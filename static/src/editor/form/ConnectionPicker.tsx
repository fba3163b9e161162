import { page } from "../page";

type Props = { names: string[]; chosen: string; control: object; onChoose: (name: string | undefined) => void };

export function ConnectionPicker({ names, chosen, control, onChoose }: Props) {
  const unset = names.length === 1 ? `The only one (${names[0]})` : names.length ? "Choose one" : "None yet";
  return (
    <>
      <select {...control} value={chosen} onChange={(event) => onChoose(event.target.value || undefined)}>
        <option value="">{unset}</option>
        {names.map((name) => <option key={name}>{name}</option>)}
        {chosen && !names.includes(chosen) && <option value={chosen}>{chosen} (not in this project)</option>}
      </select>
      <a className="small" href={`/projects/${page.project}/connections/`}>The project’s connections</a>
    </>
  );
}
