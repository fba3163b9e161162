import json
import os
import re

import pytest
from django.core.exceptions import ImproperlyConfigured

from crowdhub.templatetags.assets import entry


def test_an_entry_brings_its_imports_styles_first_and_follows_a_rebuild(settings, tmp_path):
    settings.ASSETS = tmp_path
    manifest = tmp_path / "static" / "dist" / "manifest.json"
    manifest.parent.mkdir(parents=True)
    with pytest.raises(ImproperlyConfigured, match="make build"):
        entry("page")

    for build in (1, 2):
        page = {"file": f"page{build}.js", "css": ["page.css"], "imports": ["_shared"]}
        shared = {"file": "shared.js", "css": ["shared.css"], "imports": ["src/entries/page.tsx"]}
        manifest.write_text(json.dumps({"src/entries/page.tsx": page, "_shared": shared}))
        os.utime(manifest, (build, build))
        files = re.findall(r'/static/([^"]+)', entry("page"))
        assert files == ["shared.css", "page.css", "shared.js", f"page{build}.js"]


def test_built_files_are_public_and_cached_for_good(client):
    response = client.head(re.search(r'src="([^"]+)"', entry("site"))[1])
    assert response.status_code == 200
    assert "immutable" in response["Cache-Control"]
