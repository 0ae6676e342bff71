"""Which figures a study gets, and that nothing in them is cut off or covered."""

import pytest

from ampsweep.report import contents, style
from ampsweep.report.sheet import Panel, Sheet, compose
from support.figures import assert_tidy
from support.showcase import results_of
from support.toy import grid

SECTIONS = contents.phase_figures, contents.curve_figures, contents.threshold_figures, contents.trace_figures


def sheets(results):
    return {sheet.name: sheet for section in SECTIONS for sheet in section(results)}


def titles(sheet):
    return [panel.title for panel in sheet.panels]


def test_a_sweep_gets_every_threshold_figure_and_none_for_empty_or_equal_variables(swept):
    found = sheets(swept)
    assert list(found) == [
        "phase_diagram", "mse", "success", "extrapolation", "collapse", "deviations", "differences_family"
    ]  # fmt: skip
    assert titles(found["phase_diagram"]) == [""]
    for sheet in found.values():
        figure = assert_tidy(sheet)
        assert not any(ax.get_legend() for ax in figure.axes) and figure.get_figwidth() < 9


def test_recorded_variables_get_their_figures(traced):
    found = sheets(traced)
    assert titles(found["height"]) == ["α = 0.2: impossible", "α = 0.4: hard", "α = 0.8: easy"]
    assert titles(found["mse_trace"]) == titles(found["move_trace"]) == ["N = 2000"]
    for name in ("height", "echo", "storey_error", "move_trace"):
        assert_tidy(found[name])


def test_repeats_get_no_panel(repeated):
    found = sheets(repeated)
    assert titles(found["success"]) == ["flat", "curved, bend = 0.02", "curved, bend = 0.06"]
    assert titles(found["phase_diagram"]) == ["curved"]


def test_forty_curves_have_forty_colours_and_a_short_legend():
    results = results_of(rho=grid(0.02, 0.8, 40), alpha=[0.2, 0.6, 1.1], N=[100, 200], seeds=2)
    found = sheets(results)
    (ax,) = assert_tidy(found["mse"]).axes
    assert len({line.get_color() for line, *_ in ax.containers}) == len(ax.containers) == 40
    assert sum("ρ" in text.get_text() for text in ax.figure.legends[0].texts) == 8
    assert (len(found["success"].panels), found["success"].omitted) == (12, 28)


def test_curves_that_disagree_are_the_last_to_lose_their_panel(swept, monkeypatch):
    monkeypatch.setattr(contents, "PANELS", 2)
    verdict = swept.thresholds.verdict.copy(data=[["agrees", "disagrees"], ["agrees", "agrees"]])
    results = contents.Results(swept.runs, swept.theory, swept.thresholds.assign(verdict=verdict))
    assert "flat, ρ = 0.4" in titles(sheets(results)["success"])


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"alpha": 0.6, "N": 100, "seeds": 1}, ["mse"]),
        ({"alpha": [0.6], "rho": [0.3], "N": [100], "seeds": 1, "silent": True}, ["mse"]),
        ({"alpha": 0.6, "rho": [0.2, 0.5], "N": [100, 200], "seeds": 2}, ["phase_diagram", "mse"]),
        ({"alpha": [1, 2], "N": 100, "seeds": 3, "smooth": True}, ["mse", "residuals"]),
        ({"alpha": [0.4, 0.6], "N": 100, "seeds": 2, "faults": 1}, ["mse", "success"]),
    ],
)
def test_small_studies(keys, expected):
    found = sheets(results_of(**keys))
    assert list(found) == expected
    for sheet in found.values():
        assert_tidy(sheet)


def test_two_short_keys_share_a_panel_and_a_panel_without_values_is_left_out(swept):
    (ax,) = compose(sheets(swept)["mse"]).axes
    assert len({line.get_color() for line, *_ in ax.containers}) == 4
    results = results_of(family=["flat", "level"], alpha=[0.3, 0.8], N=100, seeds=2, traces=True)
    runs = results.runs.assign(echo=results.runs.echo.where(results.runs.family == "level"))
    assert titles(sheets(contents.Results(runs, results.theory, results.thresholds))["echo"]) == ["level"]


@pytest.mark.parametrize("pairs", [1, 3])
def test_panels_whose_styles_clash_keep_their_own_legends_and_their_size(pairs):
    def panel(names):
        def draw(ax):
            ax.set(xlabel="x", ylabel="y")
            style.legend(ax, {name: style.legend_line(color=f"C{rank}") for rank, name in enumerate(names)})

        return Panel("a title that is long enough to be wrapped onto a second line", draw)

    names = [f"a long name for a curve, {rank}" for rank in range(13)]
    figure = assert_tidy(Sheet("clash", "", [panel(names), panel(names[::-1])] * pairs))
    assert [ax.get_legend().texts[0].get_text() for ax in figure.axes] == [names[0], names[-1]] * pairs
    assert all(min(ax.bbox.size) / figure.dpi > 1.25 for ax in figure.axes)


def test_panels_against_n_share_their_vertical_range(traced):
    runs = traced.runs.assign(echo=traced.runs.echo * 1000**traced.runs.alpha)
    runs.echo.attrs = traced.runs.echo.attrs
    axes = assert_tidy(sheets(contents.Results(runs, traced.theory, traced.thresholds))["echo"]).axes
    ((low, high),) = {ax.get_ylim() for ax in axes}
    assert low < runs.echo.min() and runs.echo.max() < high


@pytest.mark.parametrize(
    ("keys", "label", "points"),
    [
        ({"floor": [0.001, 0.01, 0.02], "N": 100}, "floor", 3),
        ({"N": [100, 200]}, "N", 2),
        ({"N": 100}, "N", 1),
    ],
)
def test_residuals_of_a_held_control_share_one_panel(keys, label, points):
    results = results_of(alpha=0.5, smooth=True, seeds=3, **keys)
    (ax,) = assert_tidy(sheets(results)["residuals"]).axes
    ((line, _, _),) = ax.containers
    miss = results.runs.mse.mean("seed") - results.theory.mse
    assert ax.get_xlabel().startswith(label) and len(line.get_xdata()) == points
    assert list(line.get_ydata()) == pytest.approx(list(miss.values.flat))


def test_a_search_along_another_control_that_has_tried_one_value_gets_its_phase_diagram():
    results = results_of(control="floor", floor="auto", alpha=0.6, rho=[0.2, 0.4], N=100, max_runs=2)
    assert results.runs.sizes["floor"] == 1
    assert_tidy(sheets(results)["phase_diagram"])


def test_a_long_axis_label_stays_under_its_panel():
    def draw(ax):
        ax.set(xlabel="student_bits (a description that is wider than a panel)", ylabel="y")

    assert_tidy(Sheet("long", "", [Panel("", draw)] * 3))
