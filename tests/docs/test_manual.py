"""The manual's examples run, its links lead somewhere, and every study of the gallery works."""

import re
import subprocess
import sys

import pytest

import ampsweep
from ampsweep.pipeline import shipped
from ampsweep.schema import loading
from ampsweep.schema.resolve import resolve
from support.workspace import CHECKOUT

PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("config/*.md"), *sorted(CHECKOUT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
    assert links and not [(page.name, link) for page, link in links if not (page.parent / link).exists()]


def test_the_page_of_keys_is_current():
    code = "import keys; print(keys.page(), end='')"
    page = subprocess.check_output([sys.executable, "-Bc", code], cwd=CHECKOUT / "docs", encoding="utf-8")
    assert page == (CHECKOUT / "docs" / "keys.md").read_text(encoding="utf-8"), "run python docs/keys.py"


@pytest.mark.parametrize("name", shipped.studies())
def test_a_shrunken_study_of_the_gallery_runs(name):
    study = resolve(loading.read(shipped.studies()[name]))
    assert study.options.name == name and f"`{name}`" in (CHECKOUT / "docs" / "gallery.md").read_text()
    ends = {
        key: [values[0], values[-1]] for key, values in study.axes.items() if not isinstance(values[0], str)
    }
    runs = ampsweep.simulate(**study.plain() | ends | {"N": [32, 64], "seeds": 1, "max_runs": 60})
    made = runs.status.values[runs.status.values != "not_run"]
    assert made.size and "error" not in made
    assert "disagrees" not in ampsweep.fit_thresholds(runs).verdict.values
