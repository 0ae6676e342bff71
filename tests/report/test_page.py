import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
import xarray as xr
from PIL import Image

from ampsweep.report import contents, page, tables
from ampsweep.report.contents import Results
from ampsweep.report.page import write_report
from ampsweep.store import files
from support.showcase import NASTY, fitted, results_of
from support.toy import grid


class Page(HTMLParser):
    """The tags, and each section's text and rows."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.rows, self._section, self._in_cell = [], {"": ""}, {}, "", False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "section":
            self._section = dict(attrs)["id"]
            self.text[self._section], self.rows[self._section] = "", []
        elif tag == "tr":
            self.rows[self._section].append([])
        elif tag in ("td", "th"):
            self.rows[self._section][-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text[self._section] += data
        if self._in_cell:
            self.rows[self._section][-1][-1] += data


def report(results, folder):
    write_report(
        results.runs, results.theory, results.thresholds, folder, fine=results.fine, diagram=results.diagram
    )
    return Page((folder / "report.html").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A report from real stores, of a study whose texts are full of markup."""
    folder = tmp_path_factory.mktemp("it's a report")
    keys = {"family": ["flat", "curved"], "bend": [0.02, 0.06], "alpha": grid(0.4, 0.7, 11)}
    results = results_of(**keys, N=[250, 1000], seeds=10, faults=0.03, traces=True)

    def stored(name):
        data = getattr(results, name).assign_coords(family=["flat", NASTY]).assign_attrs(name=NASTY)
        files.write_zarr(data, folder / f"{name}.zarr")
        return xr.open_zarr(folder / f"{name}.zarr")

    opened = Results(*map(stored, ("runs", "theory", "thresholds")))
    with pytest.MonkeyPatch.context() as patch:
        # As for a store that is too large to read at once.
        patch.setattr(page, "_SMALL", 200)
        patch.setattr(contents, "PANELS", 2)
        return results, folder, report(opened, folder)


def test_the_page_opens_with_the_verdicts_and_needs_no_other_file(written):
    _, folder, parsed = written
    assert list(parsed.rows) == [
        "verdicts",
        "phases",
        "curves",
        "thresholds",
        "traces",
        "failures",
        "provenance",
    ]
    sources = [attrs["src"] for _, attrs in parsed.tags if "src" in attrs]
    assert all(source.startswith("data:image/png;base64,") for source in sources)
    links = {attrs["href"] for _, attrs in parsed.tags if "href" in attrs and attrs["href"][0] != "#"}
    assert len(links) == 2 * len(sources) > 20
    assert {f"figures/{path.name}" for path in (folder / "figures").iterdir()} == links
    assert "2 of 3 panels are shown" in parsed.text["thresholds"]


def test_figures_are_real_files_with_fonts_that_journals_accept(written):
    figures = written[1] / "figures"
    pdf = (figures / "mse.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    with Image.open(figures / "mse.png") as image:
        assert image.width > 600


def test_the_verdict_table_has_each_distinct_curve_once(written):
    results, _, parsed = written
    _, *rows = parsed.rows["verdicts"]
    assert [row[0] for row in rows] == ["flat", f"{NASTY}, bend = 0.02", f"{NASTY}, bend = 0.06"]
    table = results.thresholds.sel(family="curved", bend=0.06)
    expected = [float(table[f"threshold{end}"]) for end in ("", "_low", "_high", "_theory")]
    assert list(map(float, re.findall(r"[\d.]+", " ".join(rows[2][1:4])))) == pytest.approx(
        expected, abs=5e-4
    )
    assert float(rows[2][4]) == pytest.approx(table.p_value.item(), rel=0.05)
    assert rows[2][5:] == [table.verdict.item(), table.reason.item()]


def test_failed_runs_are_counted_once_with_their_messages(written):
    results, _, parsed = written
    status = results.runs.status.stack(curve=["family", "bend"]).isel(curve=slice(1, None))
    rows = parsed.rows["failures"]
    assert rows[0] == ["curve", "recovered", "converged", "error"]
    assert rows[4][1:] == [str(int((status == name).sum())) for name in rows[0][1:]]
    kind, count, message, example = rows[-1]
    assert [kind, count, message] == ["error", rows[4][3], NASTY]
    bend, alpha, size, seed = re.findall(r"= ([\d.]+)", example)
    where = {"bend": float(bend), "alpha": float(alpha), "N": int(size), "seed": int(seed)}
    assert results.runs.status.sel(family="flat", **where) == "error"


def test_users_text_stays_text(written):
    parsed = written[2]
    assert "script" not in {tag for tag, _ in parsed.tags}
    assert parsed.text[""].count(NASTY) == 2


def test_provenance_holds_the_study_and_the_versions(written):
    shown = dict(written[2].rows["provenance"])
    assert (shown["N"], shown["faults"], shown["numpy"]) == ("250, 1000", "0.03", np.__version__)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_chromium_shows_the_figures_and_runs_nothing(written, tmp_path):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --window-size=1200,1500 --dump-dom"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    # Alone in a folder, as it would be after an e-mail.
    alone = tmp_path / "report.html"
    shutil.copy(written[1] / "report.html", alone)
    paths = [
        f"--user-data-dir={tmp_path / 'profile'}",
        f"--screenshot={tmp_path / 'shot.png'}",
        alone.as_uri(),
    ]
    shown = subprocess.run(["chromium", *flags.split(), *paths], capture_output=True, timeout=180, check=True)
    assert Page(shown.stdout.decode()).rows == written[2].rows
    with Image.open(tmp_path / "shot.png") as shot:
        pixels = np.asarray(shot.convert("RGB"))
    # The shading of the phase diagram's top phase, which the page's own style does not use.
    assert (pixels == (0xDD, 0xEE, 0xFB)).all(axis=-1).sum() > 5000


def blanked(runs, keep):
    blank = {"status": "not_run", "message": ""}
    return runs.assign({name: array.where(keep, blank.get(name, np.nan)) for name, array in runs.items()})


@pytest.mark.parametrize("seeds", [0, 2])
def test_partial_results_are_reported_as_such(traced, seeds, tmp_path):
    whole = traced.runs[["status", "message", "seconds", "success", "mse", "luck"]]
    runs = blanked(whole, (whole.seed < seeds) & (whole.N == 500))
    parsed = report(Results(runs, traced.theory.drop_dims("place"), fitted(runs)), tmp_path)
    assert f"Not run yet: {30 - 3 * seeds} of 30 runs" in parsed.text["verdicts"]
    assert parsed.rows["verdicts"][1][4:6] == ["–", "inconclusive"]
    assert (tmp_path / "figures/mse.png").exists()


def test_an_adaptive_study_has_no_missing_runs():
    results = results_of(alpha="auto", N=[100, 400], precision=0.2)
    assert (results.runs.status == "not_run").any()
    statuses = tables.Statuses(results)
    assert sum(statuses.totals.values()) == (results.runs.status != "not_run").sum()


@pytest.mark.parametrize("sizes", [{"N": [100, 400]}, {}])
def test_an_adaptive_study_that_has_not_started_gets_a_page(sizes, tmp_path):
    parsed = report(results_of(alpha="auto", rho=[0.2, 0.4], max_runs=1, **sizes), tmp_path)
    assert "No run has finished" in parsed.text["verdicts"]
    assert (tmp_path / "figures/phase_diagram.png").exists()


def test_one_size_shows_its_midpoint_and_says_so():
    results = results_of(alpha=grid(0.4, 0.7, 11), N=250, seeds=10)
    (row,) = tables.verdicts(results).rows
    label, value = row[1].split(": ")
    assert label == "midpoint at N = 250"
    assert float(value) == pytest.approx(float(results.thresholds.midpoint), abs=1e-3)


def test_a_narrow_miss_is_not_rounded_away(swept):
    table = swept.thresholds.assign(threshold_theory=swept.thresholds.threshold_low - 2e-5)
    for row in tables.verdicts(Results(swept.runs, swept.theory, table)).rows:
        assert float(row[3]) < float(row[2].split()[0])


@pytest.mark.parametrize("start", ["uninformed", "informed", ["uninformed", "informed"]], ids=str)
def test_the_page_says_when_runs_see_the_teacher(start, tmp_path, monkeypatch):
    for figures in ("phase_figures", "curve_figures", "threshold_figures", "trace_figures"):
        monkeypatch.setattr(contents, figures, lambda results: [])
    parsed = report(results_of(model="glm", start=start, rho=0.3, alpha=0.4, N=50, seeds=1), tmp_path)
    assert ("see the teacher" in parsed.text["verdicts"]) == (start != "uninformed")
