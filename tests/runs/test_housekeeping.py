from runs.housekeeping import remove_unused_outputs
from runs.models import Chunk, Output
from runs.outputs import load_value, save_chunks, save_headers, save_value
from tests.lab import code, texts
from workflows.values import Value


def test_a_deleted_workflows_data_goes_and_what_others_share_stays(lab):
    kept = lab.start({"a": code('return input["default"]')}, items=texts(1000), name="Kept")
    gone = lab.start({"a": code('return input["default"][:2500]')}, items=texts(3000), name="Gone")
    lab.work()

    gone.workflow.delete()
    remove_unused_outputs(grace=0)

    assert (Output.objects.count(), Chunk.objects.count()) == (2, 1)
    assert lab.finish(kept)["outputs"] == {"a": texts(1000)}


def test_a_value_on_its_way_into_the_database_survives(lab):
    waiting_for_its_run, half_saved = Value.of(texts(1500)), Value.of(texts(1500)[::-1])
    save_value(waiting_for_its_run)
    save_chunks(half_saved)

    remove_unused_outputs()
    save_headers([half_saved])

    assert [load_value(value.hash).data() for value in (waiting_for_its_run, half_saved)] == [
        texts(1500),
        texts(1500)[::-1],
    ]


def test_a_supervisor_tidies_by_itself(installation):
    installation.sql("INSERT INTO runs_chunk (hash, data) VALUES ('unused', ?)", b"0")

    installation.python(
        "import time\n"
        "from crowdhub import supervisor\n"
        "from runs.models import Chunk\n"
        "supervisor.FIRST_TIDY_SECONDS, deadline = 0, time.time() + 60\n"
        "with supervisor.Supervisor(workers=1) as running:\n"
        "    while Chunk.objects.exists() and time.time() < deadline:\n"
        "        running.tick()\n"
        "        time.sleep(0.05)"
    )

    assert installation.sql("SELECT hash FROM runs_chunk") == []
