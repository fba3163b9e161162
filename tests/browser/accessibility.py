from pathlib import Path

AXE = Path(__file__).parents[2] / "static" / "node_modules" / "axe-core" / "axe.min.js"


def assert_accessible(page):
    """Fail on anything that axe rates serious or critical in the page as it stands."""
    page.evaluate(AXE.read_text())  # evaluated, since a content security policy would refuse a script tag
    # Preloading would copy style sheets into style tags, which the policy refuses too.
    findings = [
        f"{violation['id']}: {node['html']}\n{node['failureSummary']}"
        for violation in page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"]
        for node in violation["nodes"]
        if node["impact"] in ("serious", "critical")
    ]
    assert not findings, f"{page.url}\n" + "\n\n".join(findings)
