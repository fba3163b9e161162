/** The drawing as React Flow's nodes and edges. What has not changed stays the same object, so it is not drawn again. */
import type { Edge, Node } from "@xyflow/react";
import { arcsOf, type Block, NOTE_SIZE, noteId, placeOf } from "../drawing";
import { summarise } from "../form/schema";
import { blockTypes } from "../page";
import { state } from "../store";

export const plain = (message: string) => message.replaceAll("`", "");
const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/** The server's ports, and any others that arcs name, so that no arc vanishes while parameters are invalid. */
function outputsOfBlocks(): Map<string, string[]> {
  const named = new Map(state.drawing.blocks.map(({ id }) => [id, new Set(state.ports.get(id))]));
  for (const { source, port } of arcsOf(state.drawing)) if (port) named.get(source)!.add(port);
  return new Map([...named].map(([id, ports]) => [id, ports.size ? [...ports] : ["out"]]));
}

function cardOf(block: Block, outputs: string[]) {
  const type = blockTypes.get(block.type);
  const problems = state.problems.get(block.id)?.map(({ message }) => plain(message));
  const detail = problems?.[0] ?? (type && summarise(type.schema, block.params));
  return { type: block.type, label: block.label, subtitle: type?.title, outputs, problem: problems?.join("\n"), detail };
}

export function nodesNow(previous: Node[]): Node[] {
  const known = new Map(previous.map((node) => [node.id, node]));
  const outputs = outputsOfBlocks();
  function node(id: string, [x, y]: number[], data: Node["data"], rest: Partial<Node>): Node {
    const old = known.get(id);
    const fresh = { ...old, id, position: { x, y }, data, selected: state.selected.has(id), ...rest };
    if (old?.dragging || old?.resizing) Object.assign(fresh, { position: old.position, width: old.width, height: old.height });
    return old && same(old, fresh) ? old : fresh;
  }
  return [
    ...state.drawing.notes.map((note, index) => {
      const [width, height] = note.size ?? NOTE_SIZE;
      return node(noteId(index), placeOf(note), { text: note.text }, { type: "note", width, height, zIndex: -1 });
    }),
    ...state.drawing.blocks.map((block) => node(block.id, placeOf(block), cardOf(block, outputs.get(block.id)!), { type: "block" })),
  ];
}

export function edgesNow(previous: Edge[]): Edge[] {
  const known = new Map(previous.map((edge) => [edge.id, edge]));
  const outputs = outputsOfBlocks();
  return arcsOf(state.drawing).map((arc) => {
    const { id, source, target } = arc;
    const fresh = { id, type: "arc", source, target, sourceHandle: arc.port || outputs.get(source)![0], selected: state.selected.has(id), data: arc };
    return same(known.get(id), fresh) ? known.get(id)! : fresh;
  });
}
