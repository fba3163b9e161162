from tests.lab import texts
from tests.runs.crowd.model.jobs import model_task, to_the_end
from tests.runs.crowd.report.reading import read


def test_a_report_never_takes_models_for_people(lab, local):
    run = lab.start(model_task(model=["tiny", "small"], study={"consent": "Agree?"}), items=texts(3))
    to_the_end(lab, run)
    report = read(run)
    assert "the language models “tiny” and “small” at temperature 0 gave 6 answers to 3 items" in report.methods
    for word in ("articipant", "eople", "onsent", local.url):
        assert word not in repr(report)
