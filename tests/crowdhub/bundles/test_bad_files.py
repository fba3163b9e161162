import os
import zipfile
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crowdhub.bundles import limits
from crowdhub.bundles.verdicts import reproduction
from runs.models import Output, Run
from tests.crowdhub.bundles.bundling import altered, bundle_of, imported, manifest_of, members_of, zipped
from tests.lab import crowd_task, texts
from workflows.errors import Refusal
from workflows.models import Project

EXAMPLES = int(os.environ.get("BUNDLE_EXAMPLES", 40))
ITEMS = "data/0001-items.jsonl"
DEEP = b'{"a":' * 500 + b"1" + b"}" * 500 + b"\n"


@pytest.fixture
def content(lab):
    lab.save({"few": {"type": "sample", "params": {"size": 2}}}, name="Inner")
    blocks = {"ask": crowd_task(votes=1), "inner": {"type": "workflow", "after": "ask"}}
    blocks["inner"]["params"] = {"workflow": "Inner"}
    return bundle_of(lab.run(blocks, items=texts(2), simulate=True))


def stored():
    return Project._base_manager.count(), Run.objects.count(), Output.objects.count()


def setting(*path, to):
    def change(part):
        for key in path[:-1]:
            part = part[key]
        part[path[-1]] = to

    return change


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_bad_file_is_refused_with_its_cause_and_nothing_is_stored(content, monkeypatch):
    members, before = members_of(content), stored()
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 100_000)
    ask = ("runs", 0, "graph", "blocks", "ask")
    cases = [
        (b"", "no whole zip"),
        (content[:-30], "no whole zip"),
        (zipped({"a.txt": "a"}), "has no manifest.json"),
        (zipped({"manifest.json": "{}"}), "another program's"),
        (zipped({"manifest.json": "[" * 100_000}), "nested too deeply"),
        (zipped(members | {ITEMS: members[ITEMS].replace(b"Animal", b"Mammal")}), "does not match its checksum"),
        (zipped(members | {"manifest.json": members["manifest.json"] + b" "}), "does not match its checksum"),
        (zipped({name: data for name, data in members.items() if name != ITEMS}), "is missing"),
        (zipped([*members.items(), (ITEMS, b"")]), "the same name"),
        (zipped(members | {"../outside": b""}), "does not list “../outside”"),
        (zipped(members, zipfile.ZIP_BZIP2), "other than deflate"),
        (altered(content, setting("version", to=2)), "format 2.*Upgrade"),
        (altered(content, files={"data/../outside": b""}), "should match pattern"),
        (altered(content, files={ITEMS: b" " * 5_000_000}), "300 times its size"),
        (altered(content, files={ITEMS: DEEP * 2}), "nested too deeply"),
        (altered(content, files={ITEMS: b"{}\n[]\n"}), "line 2"),
        (altered(content, files={ITEMS: b"{}\n"}), "1 of its 2 rows"),
        (altered(content, setting("files", ITEMS, "rows", to=10**9)), "at most 50,000,000 rows"),
        (altered(content, setting(*ask, "after", to=["inner"])), "a cycle"),
        (altered(content, setting(*ask, "after", to=["nothing"])), "not there"),
        (altered(content, setting("runs", 0, "blocks", "inner", "rounds", to=[1, 1])), "out of order"),
        (altered(content, setting("runs", 0, "items", to="data/other.jsonl")), "is missing"),
        (altered(content, setting("media", to={"../a.png": ITEMS})), "media file's name"),
    ]
    for bad, cause in cases:
        with pytest.raises(Refusal, match=cause):
            imported(bad)
    with pytest.raises(Refusal, match="is taken"):
        imported(content, project_name="Lab")
    assert stored() == before


def paths_in(part, path=()):
    children = part.items() if isinstance(part, dict) else enumerate(part) if isinstance(part, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from paths_in(child, (*path, key))


def test_no_damage_gives_a_traceback(lab, content, admin_client, caplog):
    odd = st.sampled_from(
        [None, True, -1, 2**63, 1e300, "", "\0", "ask", "shell", ITEMS, [], [0], ["ask"], {}, {"": {}}]
    )
    edits = st.builds(
        lambda path, value: altered(content, setting(*path, to=value)),
        st.sampled_from(list(paths_in(manifest_of(content)))),
        odd,
    )
    flips = st.builds(
        lambda at, new: content[:at] + new + content[at + len(new) :],
        st.integers(0, len(content)) | st.integers(len(content) - 400, len(content)),  # the directory is at the end
        st.binary(min_size=1, max_size=4),
    )

    @settings(max_examples=EXAMPLES, database=None, suppress_health_check=list(HealthCheck))
    @given(edits | flips)
    def check(damaged):
        run, before = None, stored()
        with suppress(Refusal):
            run = imported(damaged)
        if run is None:
            assert stored() == before
            return
        lab.work()
        assert reproduction(run)["verdict"] != "running"
        assert admin_client.get(run.get_absolute_url()).status_code == 200

    check()
    assert not [record.exc_text for record in caplog.records if record.exc_info]
