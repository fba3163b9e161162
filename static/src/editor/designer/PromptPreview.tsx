import { asList, asText, type Mapping } from "../form/schema";
import { ItemChooser, type Sample, SampleNotes, useSample } from "./sample";

type Prompt = Sample & { messages: { role: string; text: string }[]; schema: unknown };

/** What a model would be sent for one item, written by the server. */
export function PromptPreview({ task, params, item, onItem }: { task: unknown; params: Mapping; item: number; onItem: (item: number) => void }) {
  const [prompt, error] = useSample<Prompt>("prompt-preview/", JSON.stringify({ task: asList(task), instructions: asText(params.instructions), item }));
  return (
    <section className="task-preview" aria-label="Prompt">
      <ItemChooser sample={prompt} item={item} onItem={onItem} />
      <div className="preview-prompt stack tight" tabIndex={0}>
        {prompt?.messages.map(({ role, text }) => (
          <div key={role} className="stack tight">
            <p className="muted small">The {role} message</p>
            <pre className="code">{text}</pre>
          </div>
        ))}
        {prompt && <p className="muted small">The schema of the reply</p>}
        {prompt && <pre className="code">{JSON.stringify(prompt.schema, null, 2)}</pre>}
      </div>
      <SampleNotes sample={prompt} error={error} />
      <p className="muted small">Nothing is sent to a model from here.</p>
    </section>
  );
}
