import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("checkpoints/*/README.md")]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_tracking_example_holds():
    [example] = python_blocks("docs/tracking.md")
    assert "assert" in example
    exec(example, {})


def assert_prints_what_it_shows(page, capsys):
    [example] = python_blocks(page)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", example, re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "docs/reports.md"])
def test_an_example_prints_what_it_shows(page, capsys):
    assert_prints_what_it_shows(page, capsys)


def test_the_tests_that_reliability_names_exist():
    named = re.findall(r"`(\w+/)?(\w+)::(\w+)`", (ROOT / "docs/reliability.md").read_text("utf-8"))
    assert named
    for folder, file, name in named:
        assert f"def test_{name}(" in (ROOT / f"tests/{folder}test_{file}.py").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
