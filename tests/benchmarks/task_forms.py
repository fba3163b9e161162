"""The server's time to draw and to read a page of questions: python -m tests.benchmarks.task_forms"""

import os
import tempfile
import timeit


def main():
    from crowdhub.startup import open_home

    open_home()
    from django.http import QueryDict
    from django.template.loader import render_to_string
    from pydantic import TypeAdapter

    from runs.crowd.participation.forms import PageForm
    from runs.crowd.task import Element
    from tests.lab import crowd_task

    task = TypeAdapter(list[Element]).validate_python(crowd_task()["params"]["task"])
    for count in (1, 5, 100):
        shown = {unit: {"text": f"Sentence {unit}. " * 20} for unit in range(1, count + 1)}
        posted = QueryDict("&".join(f"u{unit}-1=0" for unit in shown))

        def form(posted=None, shown=shown):
            return PageForm(task, shown, posted, seed="seed", project_id=1, words={})

        for name, work in (
            ("draw", lambda: render_to_string("crowd/items.html", {"form": form()})),
            ("read", lambda posted=posted: form(posted)),
        ):
            print(f"{name} {count:3} items: {min(timeit.repeat(work, number=5, repeat=60)) / 5 * 1000:.3f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["CROWDHUB_HOME"]:
        main()
