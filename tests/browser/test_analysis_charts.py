from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.lab import crowd_task, texts

SLOW = {"timeout": 30_000}


def test_an_experiment_is_analysed_and_its_charts_download(site, new_page):
    conditions = {name: crowd_task(votes=6, per_page=5, group="wording") for name in ("plain", "guided")}
    blocks = {
        **conditions,
        "labels": {"type": "aggregate", "after": [*conditions]},
        "agreement": {"type": "agreement", "after": [*conditions]},
        "score": {"type": "evaluate", "after": ["labels"]},
        "difference": {"type": "compare", "after": [*conditions], "params": {"measures": ["correct", "label"]}},
    }
    items = [row | {"truth": "yes" if row["id"] % 3 else "no"} for row in texts(15)]
    run = site.detach(blocks, "--items", site.write("items.json", items), "--simulate")
    page = site.sign_in(new_page(color_scheme="dark"))
    panel = page.get_by_role("complementary")
    for label, port, shown, format in [
        ("agreement", "chart", "Fleiss' kappa (nominal)", "SVG"),
        ("score", "chart", "Truth", "PNG"),
        ("difference", "effects_chart", "plain − guided", "PNG"),
    ]:
        page.goto(f"{site.url}/runs/{run}/?block={label}")
        expect(panel.get_by_role("gridcell").first).to_be_visible(**SLOW)
        panel.get_by_label("Port").select_option(port)
        expect(page.frame_locator("iframe").get_by_text(shown, exact=True).first).to_be_visible(**SLOW)
        panel.get_by_role("button", name="Download").click()
        with page.expect_download(**SLOW) as download:
            panel.get_by_role("link", name=format).click()
        assert download.value.suggested_filename == f"run-{run}-simulated-{label}-{port}.{format.lower()}"
        assert download.value.path().read_bytes()[1:4].decode().upper() == format
    assert_accessible(page)
