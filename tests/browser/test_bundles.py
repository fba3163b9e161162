from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.stored.test_bundles import FOLDER


def test_a_reader_imports_a_bundle_reads_the_verdict_and_downloads_it_again(site, new_page):
    page = site.sign_in(new_page())
    page.get_by_role("link", name="Import a bundle").click()
    page.get_by_label("Bundle", exact=True).set_input_files(FOLDER / "items.csv")
    page.get_by_role("button", name="Import and replay").click()
    expect(page.locator("#import-status")).to_contain_text("not a bundle")
    assert_accessible(page)
    page.get_by_label("Bundle", exact=True).set_input_files(FOLDER / "format-1.zip")
    page.get_by_role("button", name="Import and replay").click()
    expect(page.locator("#verdict .callout")).to_contain_text("recorded")
    expect(page.get_by_role("row", name="ask do")).to_contain_text("Identical")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the bundle").click()
    assert download.value.suggested_filename == "cats-run-1.crowdhub.zip"
    page.get_by_role("link", name="ask", exact=True).click()
    expect(page.get_by_text("It purrs.").first).to_be_visible()
