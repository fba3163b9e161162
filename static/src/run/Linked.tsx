/** A sentence of the engine's, with each run that it names as a link, and each setting as code. */
export function Linked({ text }: { text: string }) {
  return text.split(/(`[^`]+`|“[^”]*”|\b[Rr]un \d+\b)/).map((part, index) => {
    if (index % 2 === 0 || part[0] === "“") return part;
    return part[0] === "`" ? <code key={index}>{part.slice(1, -1)}</code> : <a key={index} href={`/runs/${part.slice(4)}/`}>{part}</a>;
  });
}
