"""Bundles that earlier versions made, which every later version must open and reproduce."""

from pathlib import Path

import pytest

from crowdhub.bundles.manifest import VERSION

FOLDER = Path(__file__).parent / "bundles"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_bundle_from_another_home_is_reproduced_in_an_empty_one(installation, version):
    found = installation.report("reproduce", FOLDER / f"format-{version}.zip")
    assert found["verdict"] in ("identical", "close"), found["blocks"]
    assert found["counts"]["identical"] + found["counts"]["close"] == 5
    assert found["outputs"]["count"]["day"] == "2027-01-04"


def test_the_command_writes_a_bundle_and_overwrites_nothing(installation):
    path = installation.folder / "again.zip"
    run = installation.report("run", FOLDER / "study.yaml", "--items", FOLDER / "items.csv", "--simulate")
    assert installation.command("bundle", run["run"], path).returncode == 0
    again = installation.command("bundle", run["run"], path)
    assert again.returncode == 2 and "--force" in again.stderr
    found = installation.report("reproduce", path)
    assert (found["verdict"], found["outputs"]) == ("identical", run["outputs"])
