"""The original's diagram as a workflow document."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from workflows.errors import Refusal
from workflows.original import saved
from workflows.original.tasks import CrowdTask
from workflows.spec import MAX_LABEL
from workflows.values import Row

SPREAD = 2.25  # our cards are larger than its nodes, and would overlap at the same distances


@dataclass
class Converted:
    document: dict[str, Any]
    notices: list[str]
    items: list[Row]


def is_original(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    if "blocks" in document:
        return _is_task_design(document["blocks"])
    return not {"workflow", "data", "graph"}.isdisjoint(document)


def convert(document: dict[str, Any], *, name: str) -> Converted:
    """Takes the whole export, its `workflow` or `data` part, or a task design, which becomes one `do` block."""
    items = saved.read(saved.Items, document, name).items
    data: Any = document
    if "blocks" in document:
        parameters = {"name": document.get("name"), "jobDesign": document}
        data = {
            **document,
            "graph": {"nodes": [{"id": "task", "type": "do", "label": "task", "parameters": parameters}]},
        }
    for wrapper in ("workflow", "data"):
        if isinstance(data, dict) and "graph" not in data:
            data = data.get(wrapper, data)
    workflow = saved.read(saved.Workflow, data, name)
    diagram = _Diagram(workflow.graph, name)
    title = workflow.name.strip() or name.removesuffix(".json")
    converted = {"name": title, "description": workflow.description, "blocks": diagram.blocks}
    return Converted(converted, diagram.notices, items)


def _is_task_design(parts: Any) -> bool:
    return isinstance(parts, list) and any(
        isinstance(part, dict) and str(part.get("type")).startswith(("input_", "output_")) for part in parts
    )


def _distinct(wanted: dict[str, str]) -> dict[str, str]:
    """Repeats are numbered, skipping any name that another entry has by right."""
    reserved, names = set(wanted.values()), {}
    counts: Counter[str] = Counter()
    for key, stem in wanted.items():
        counts[stem] += 1
        name = stem
        if counts[stem] > 1:
            while (name := f"{stem[: MAX_LABEL - 10]} {counts[stem]}") in reserved:
                counts[stem] += 1
            reserved.add(name)
        names[key] = name
    return names


class _Diagram:
    def __init__(self, graph: saved.Graph, name: str) -> None:
        self.notices: list[str] = []
        self._name = name
        self._nodes = {node.id: node for node in graph.nodes}
        if len(self._nodes) < len(graph.nodes):
            raise self._damaged("two of its blocks have the same id")
        self._labels = self._name_blocks()
        self._groups = self._name_groups(graph.blocking_contexts)
        self._parents = self._follow(graph.links)
        self.blocks = {self._labels[node.id]: self._block(node) for node in graph.nodes}

    def _damaged(self, fault: str) -> Refusal:
        return Refusal(f"{self._name} is damaged: {fault}. Correct it, or export the workflow again.")

    def _name_blocks(self) -> dict[str, str]:
        def fitting(node: saved.Node) -> str:
            return (node.label if node.label.strip() else node.type).replace(".", "_")[:MAX_LABEL]

        # Labels that need no change come first, so that they are the ones kept.
        nodes = sorted(self._nodes.values(), key=lambda node: fitting(node) != node.label)
        labels = _distinct({node.id: fitting(node) for node in nodes})
        self.notices += [
            f"Block “{node.label}” is now “{labels[node.id]}”, since labels are unique, short and without dots."
            for node in nodes
            if node.label and labels[node.id] != node.label
        ]
        return labels

    def _name_groups(self, contexts: list[saved.BlockingContext]) -> dict[str, str]:
        groups = _distinct({context.id: context.name.strip()[:MAX_LABEL] or "Group" for context in contexts})
        self.notices += [
            f"Group “{groups[context.id]}”: its message to people who are turned away is replaced by the standard one."
            for context in contexts
            if context.worker_blocked_message
        ]
        return groups

    def _follow(self, links: list[saved.Link]) -> dict[str, dict[str, None]]:
        """Each block's parents. A link starts where it was dragged from, so only its ports tell its direction."""
        is_input = {(node.id, port.id): port.is_input for node in self._nodes.values() for port in node.ports}
        parents: dict[str, dict[str, None]] = {node_id: {} for node_id in self._nodes}
        for number, link in enumerate(links, 1):
            if not (link.source and link.target):
                self.notices.append(f"Link {number} has a loose end, and is dropped.")
                continue
            ends = is_input.get((link.source, link.source_port)), is_input.get((link.target, link.target_port))
            if None in ends:
                raise self._damaged(f"link {number} names a block or a port that is not there")
            if ends[0] == ends[1]:
                between = f"“{self._labels[link.source]}” and “{self._labels[link.target]}”"
                raise self._damaged(f"the link between {between} joins two {'inputs' if ends[0] else 'outputs'}")
            parent, child = (link.target, link.source) if ends[0] else (link.source, link.target)
            parents[child][parent] = None
        return parents

    def _block(self, node: saved.Node) -> dict[str, Any]:
        within = f"Block “{self._labels[node.id]}”"
        settings: saved.Lambda | saved.Do
        if node.type == "lambda":
            settings = saved.read(saved.Lambda, node.parameters, within)
            params = {"language": "javascript", "code": self._old_input(node) + settings.code}
            if any(self._nodes[parent].type == "do" for parent in self._parents[node.id]):
                self.notices.append(
                    f"{within}: answers now arrive as rows with the item's columns, `item`, `worker`, `seconds` and "
                    "a column for each question, not as a platform's report. Check that its code reads those."
                )
        elif node.type == "do":
            settings = saved.read(saved.Do, node.parameters, within)
            params = self._crowd_params(self._labels[node.id], settings)
        else:
            raise Refusal(f"{within} has the type “{node.type}”. Only `do` and `lambda` can be imported: remove it.")
        return {
            "type": node.type,
            "after": [self._labels[parent] for parent in self._parents[node.id]],
            "params": params,
            "cache": settings.to_cache,
            "position": [round(node.x * SPREAD, 0), round(node.y * SPREAD, 0)],
        }

    def _crowd_params(self, label: str, do: saved.Do) -> dict[str, Any]:
        task = CrowdTask(label, do)
        self.notices += task.notices
        context = do.blocking_context_id or do.blocking_context
        if not context:
            return task.params
        if context not in self._groups:
            # Dropping it would let the conditions that still name it share participants.
            self._groups[context] = context
            self.notices.append(f"Block “{label}”: its blocking context is not in the file. The group has its id.")
        return {**task.params, "group": self._groups[context]}

    def _old_input(self, node: saved.Node) -> str:
        """A line that gives a lambda its renamed parents under the labels that its code knows."""
        parents = self._parents[node.id]
        uses = Counter(self._nodes[parent].label for parent in parents)
        names = {}
        for parent in parents:
            old, new = self._nodes[parent].label, self._labels[parent]
            names[new] = old if old and uses[old] == 1 else new
        if len(set(names.values())) < len(names):
            names = {new: new for new in names}
        if shared := [old for old, count in uses.items() if count > 1]:
            self.notices.append(
                f"Block “{self._labels[node.id]}”: several of its parents had the label “{shared[0]}”, so one hid the "
                f"others. Its inputs are now {', '.join(f'“{name}”' for name in names.values())}. Check its code."
            )
        if all(new == old for new, old in names.items()):
            return ""
        pairs = ", ".join(f"[{_literal(old)}]: input[{_literal(new)}]" for new, old in names.items())
        return f"input = {{{pairs}}}; // the labels from before the import\n"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
