"""What users upload and write runs no script, and the policy leaves the site's own ways open."""

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.test_questions import begin, publish
from tests.installation import PASSWORD
from tests.lab import crowd_task
from tests.media_files import image
from tests.sign_on_provider import sign_on_provider

SCRIPT = "document.title='ran'"
MARKUP = f'<script>{SCRIPT}</script><img src="x" onerror="{SCRIPT}"> [Read this](javascript:{SCRIPT})'
DOCUMENTS = {
    "a.svg": f'<svg xmlns="http://www.w3.org/2000/svg"><script>{SCRIPT}</script></svg>'.encode(),
    "a.html": f"<!doctype html>{MARKUP}".encode(),
    "a.pdf": b"%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>",
}


def assert_inert(page):
    assert page.title() != "ran"
    expect(
        page.locator("[onerror], [href^='javascript' i], script:not([src], [type='application/json'])")
    ).to_have_count(0)


def test_uploads_and_markup_run_no_script(site, new_page):
    task = crowd_task(title=MARKUP[:60], instructions=MARKUP, question=MARKUP)
    task["params"]["task"][:0] = [{"show": "markdown", "column": "text"}, {"show": "image", "column": "picture"}]
    web_picture = f"http://localhost:{site.port}/static/admin/img/icon-yes.svg"  # another origin than 127.0.0.1
    items = [{"text": MARKUP, "picture": picture} for picture in ("page.html", web_picture)]
    _, link = publish(site, {"ask": task}, items, files={"page.html": image() + MARKUP.encode()})

    person = new_page()
    with person.expect_request(web_picture) as fetched:
        begin(person, link)
    assert "referer" not in fetched.value.all_headers()
    person.wait_for_function("() => [...document.images].filter((each) => each.naturalWidth).length == 2")
    expect(person.locator("main")).to_contain_text("<script>")
    assert_inert(person)

    page = site.sign_in(new_page(expected_breach="script-src"))
    for name, content in DOCUMENTS.items():
        csrf = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")
        sent = {"file": {"name": name, "mimeType": "image/png", "buffer": content}}
        reply = page.request.post(f"{site.url}/api/projects/1/media/", multipart=sent, headers={"X-CSRFToken": csrf})
        assert "Use PNG" in reply.text(), name
    assert page.goto(f"{site.url}/api/projects/1/media/1/content/").headers["content-type"] == "image/png"
    assert_inert(page)
    site.python(
        f"from workflows import items, models\nitems.add_items(project=models.Project.objects.get(), rows={items!r})"
    )
    page.goto(f"{site.url}/projects/1/items/")
    expect(page.locator("main")).to_contain_text("<script>")
    assert_inert(page)

    # Even markup that did reach a page would be stopped by the policy.
    with page.expect_console_message(lambda line: "Content Security Policy" in line.text):
        page.evaluate("(html) => document.body.insertAdjacentHTML('beforeend', html)", MARKUP)
    assert page.title() != "ran"
    page.goto(f"{site.url}/projects/1/audit-log/")
    expect(page.get_by_role("cell", name="Started run 1")).to_be_visible()
    assert_accessible(page)


@pytest.fixture
def provider(installation):
    with sign_on_provider() as provider:
        installation.env |= {f"CROWDHUB_{name}": value for name, value in provider.settings.items()}
        installation.env["no_proxy"] = "127.0.0.1"
        yield provider


def test_a_researcher_connects_single_sign_on_and_signs_in_with_it(provider, site, new_page):
    page = site.sign_in(new_page(), "ada")
    page.goto(f"{site.url}/account/")
    page.get_by_role("link", name="Connect", exact=True).click()
    page.get_by_label("Your password").fill(PASSWORD)
    assert_accessible(page)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("button", name="Disconnect")).to_be_visible()

    page = new_page()
    page.goto(f"{site.url}/runs/")
    assert_accessible(page)
    page.get_by_role("link", name="Continue with your organisation").click()
    expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
