"""Each test reads the drawn numbers back from the axes."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.stats import binomtest, norm

import ampsweep
from ampsweep.core.errors import StudyError
from ampsweep.report import plots, tables
from ampsweep.report.contents import Results
from support.showcase import fitted, results_of
from support.toy import grid


def points(ax):
    """The x, y and bar ends of each set of points with error bars."""
    return [
        (*np.array(line.get_data(), float), np.array([bar for bar in bars[0].get_segments() if bar.size]))
        for line, _, bars in ax.containers
    ]


def lines(ax, dash="-"):
    """Less the upright ones that mark a boundary."""
    plain = [line for line in ax.lines if line.get_marker() == "None" and "alpha" not in line.get_label()]
    return [line for line in plain if line.get_linestyle() == dash]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def test_error_curves_show_means_and_standard_errors_over_the_selected_theory(swept, ax):
    runs = swept.runs.sel(family="level", rho=0.4, N=250)
    plots.error_curves(runs, swept.fine, ax=ax)
    ((x, y, bars),) = points(ax)
    assert x == pytest.approx(runs.alpha.values)
    assert y == pytest.approx(runs.mse.mean("seed").values)
    assert np.ptp(bars[..., 1], axis=1) / 2 == pytest.approx(runs.mse.std("seed", ddof=1).values / 12**0.5)
    for dash, jump in (("-", 0.6), ("--", 0.4)):
        (line,) = lines(ax, dash)
        along, error = line.get_data()
        assert along[error > 0].max() == pytest.approx(jump, abs=1e-3)
    assert legend(ax) == ["runs", "theory", "best error", "α_upper", "α_lower", "α_idle"]
    assert [line.get_xdata()[0] for line in ax.lines[-3:]] == [0.6, 0.4, 0.45]


def test_theory_of_another_curve_is_not_drawn(swept, ax):
    plots.error_curves(swept.runs.sel(family="flat"), swept.theory.sel(rho=0.2), ax=ax)
    (line,) = lines(ax)
    assert line.get_color() == ax.containers[0].lines[0].get_color() != ax.containers[-1].lines[0].get_color()


def test_theory_that_curves_share_is_drawn_once_in_black(swept, ax):
    plots.error_curves(swept.runs.sel(rho=0.2), swept.theory, ax=ax)
    assert [to_hex(line.get_color()) for line in lines(ax)] == ["#000000"]
    assert len(points(ax)) == 4


def test_a_repeated_curve_is_drawn_once(repeated, ax):
    plots.error_curves(repeated.runs.drop_vars("claim"), ax=ax, sizes=1)
    assert len(points(ax)) == 3
    assert legend(ax)[:4] == ["flat", "curved, bend = 0.02", "curved, bend = 0.06", "N = 1000"]


def test_a_companion_is_measured_only_where_theory_tells_it_from_its_host(swept, ax):
    runs, theory = swept.runs.sel(family="flat", rho=0.2, N=250), swept.theory
    plots.error_curves(runs, theory.assign(claim=theory.claim.copy(data=2 * theory.claim.values)), ax=ax)
    assert len(points(ax)) == 2
    assert "claimed error" in legend(ax)


@pytest.mark.parametrize(("floor", "scale"), [(0, "linear"), (1e-4, "log")])
def test_an_error_axis_is_logarithmic_unless_that_hides_a_zero(floor, scale, ax):
    results = results_of(alpha=[0.3, 0.9], N=500, seeds=2, floor=floor)
    plots.error_curves(results.runs, results.theory, ax=ax)
    assert ax.get_yscale() == scale


def test_runs_that_overflow_leave_a_finite_plot(traced, ax):
    runs = traced.runs.copy(deep=True)
    runs["mse"][0, :, :2] = [np.inf, 1e300]
    plots.error_curves(runs, traced.theory, ax=ax)
    assert points(ax)[0][1][0] == pytest.approx(runs.mse[0, 0, 2:].mean())


def test_a_variable_without_theory_goes_against_n_with_a_colour_for_its_axis(traced, ax):
    plots.error_curves(traced.runs.sel(alpha=0.8), traced.theory, "echo", ax=ax)
    assert [list(y * x) for x, y, _ in points(ax)] == [pytest.approx([k, k]) for k in (1, 2, 3)]
    assert legend(ax) == ["delay = 2", "delay = 3", "delay = 4"]
    assert ax.get_xscale() == "log"


def test_each_value_of_an_axis_has_its_own_theory(traced, ax):
    plots.error_curves(traced.runs.sel(N=2000), traced.theory, "storey_error", ax=ax)
    first, second = (line.get_ydata() for line in lines(ax))
    assert first[0] == pytest.approx(0.2 / 1.2) == 2 * second[0]


def test_trajectories_show_the_median_over_state_evolution(traced, ax):
    runs = traced.runs.sel(alpha=0.4, N=2000)
    plots.trajectories(runs, traced.theory, ax=ax)
    measured, predicted = (line.get_ydata() for line in ax.lines)
    # The other trace is longer, so this one is stored with a tail of repeats, which is left out.
    assert measured == pytest.approx(runs.mse_trace.median("seed").values[:16])
    assert predicted == pytest.approx(0.2 / 1.4 + 0.3 * 0.4 ** np.arange(16))


def test_the_slope_comes_from_theory_and_not_from_the_runs(traced, ax):
    theory = traced.theory.assign(pace=traced.theory.pace / 2)
    plots.trajectories(traced.runs.sel(alpha=0.8, N=500), theory, "move_trace", ax=ax)
    (line,) = lines(ax, "--")
    ratios = line.get_ydata()[1:] / line.get_ydata()[:-1]
    assert list(ratios[np.isfinite(ratios)]) == pytest.approx([0.1 / 1.8] * 14, rel=1e-9)


def test_a_landscape_marks_its_maxima_and_the_runs(traced, ax):
    plots.landscape(traced.theory.sel(alpha=0.2), "height", ax=ax, runs=traced.runs)
    mark, line = ax.lines
    assert mark.get_xdata()[0] == traced.runs.mse.sel(alpha=0.2, N=2000).median()
    assert line.get_xdata()[line.get_markevery()] == pytest.approx([0.25, 0.75])


def test_a_phase_diagram_shades_each_phase_between_its_lines(swept, ax):
    plots.phase_diagram(swept.fine, swept.thresholds, diagram=swept.diagram, ax=ax)
    names = dict(zip(legend(ax), ax.get_legend().legend_handles, strict=True))

    def phases(rho, alpha):
        fills = [fill for fill in ax.collections if fill.get_paths()[0].contains_point((rho, alpha))]
        colours = [to_hex(fill.get_facecolor()[0]) for fill in fills if fill.get_zorder() == 0]
        return [p for p in ("easy", "hard", "impossible") if to_hex(names[p].get_facecolor()) in colours]

    # The idle line at 0.45 crosses two phases and bounds neither.
    for rho in (0.21, 0.3, 0.39):
        assert [phases(rho, rho + up) for up in (-0.01, 0.01, 0.19, 0.21)] == [
            ["impossible"], ["hard"], ["hard"], ["easy"]
        ]  # fmt: skip
    for (x, y, bars), family in zip(points(ax), ("flat", "level"), strict=True):
        row = swept.thresholds.sel(family=family)
        assert [list(x), list(y)] == [[0.2, 0.4], list(row.threshold.values)]
        assert pytest.approx(np.array([row.threshold_low, row.threshold_high])) == bars[..., 1].T


def test_a_threshold_along_another_control_lies_across_the_diagram(ax):
    results = results_of(control="rho", rho=grid(0.1, 0.5, 17), alpha=[0.45, 0.55], N=[250, 1000], seeds=10)
    plots.phase_diagram(results.theory, results.thresholds, ax=ax)
    ((x, y, bars),) = points(ax)
    assert [list(x), list(y)] == [list(results.thresholds.threshold.values), [0.45, 0.55]]
    assert bars[:, 0, 0] == pytest.approx(results.thresholds.threshold_low.values)


def test_success_curves_show_shares_without_errors_and_the_fit(repeated, ax):
    where = {"family": "curved", "bend": 0.06}
    runs, row = repeated.runs.sel(where), repeated.thresholds.sel(where)
    plots.success_curves(runs, repeated.thresholds, ax=ax)
    assert (runs.status == "error").any()
    for (_, shares, bars), fit, size in zip(points(ax), lines(ax), (250, 1000), strict=True):
        status = runs.status.sel(N=size)
        tests = list(
            map(binomtest, (status == "recovered").sum("seed").values, (status != "error").sum("seed").values)
        )
        assert shares == pytest.approx([test.statistic for test in tests])
        ends = [test.proportion_ci(norm.cdf(1) - norm.cdf(-1), "wilson") for test in tests]
        assert bars[..., 1] == pytest.approx(np.array(ends))
        assert np.interp(0.5, fit.get_ydata(), fit.get_xdata()) == pytest.approx(
            float(row.midpoint.sel(N=size)), 1e-4
        )


def test_the_extrapolation_runs_from_the_midpoints_to_the_threshold(swept, ax):
    row = swept.thresholds.sel(family="flat", rho=0.2)
    plots.extrapolation(row, ax=ax)
    (places, midpoints, bars), (origin, limit, interval) = points(ax)
    assert places == pytest.approx(row.N.values ** -float(row.shift_exponent))
    assert midpoints == pytest.approx(row.midpoint.values)
    assert [*origin, *limit, *interval[0, :, 1]] == pytest.approx(
        [0, float(row.threshold), float(row.threshold_low), float(row.threshold_high)]
    )
    law = np.interp(places, *lines(ax)[0].get_data())
    assert ((bars[:, 0, 1] < law) & (law < bars[:, 1, 1])).all()
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["∞", "250", "1000"]


def test_the_collapse_puts_every_size_on_the_master_curve(swept, ax):
    plots.data_collapse(swept.runs, swept.thresholds.sel(family="flat", rho=0.4), ax=ax)
    assert len(points(ax)) == 2
    for z, shares, _ in points(ax):
        # Three standard deviations of a share of 12 runs, at its widest.
        assert abs(shares - norm.cdf(z)).max() < 3 * 0.5 / 12**0.5


def test_deviations_and_differences_have_a_row_for_each_distinct_case(repeated, ax):
    table = repeated.thresholds
    value = table.threshold.values.ravel()[1:]
    plots.deviations(table, ax=ax)
    assert points(ax)[0][0] == pytest.approx(value - [0.5, 0.52, 0.56])
    ax.clear()
    plots.threshold_differences(table, "family", ax=ax)
    assert points(ax)[0][0] == pytest.approx(value[0] - value[1:])
    assert ax.lines[-1].get_xdata() == pytest.approx([-0.02, -0.06])
    assert ax.get_yticklabels()[1].get_text() == "flat − curved, bend = 0.06"


def test_residuals_are_drawn_where_there_is_no_threshold(ax):
    results = results_of(smooth=True, alpha=[0.5, 1, 2], N=400, seeds=6)
    plots.residuals(results.thresholds, ax=ax)
    assert points(ax)[0][1] == pytest.approx((results.runs.mse.mean("seed") - results.theory.mse).values)


def test_what_cannot_be_drawn_is_refused_with_the_remedy(swept, repeated, ax):
    with pytest.raises(StudyError, match="`family`, `rho`: choose it with"):
        plots.extrapolation(swept.thresholds, ax=ax)
    with pytest.raises(StudyError, match="one value of `family`"):
        plots.phase_diagram(repeated.theory, ax=ax)
    with pytest.raises(StudyError, match="several values of a numeric key"):
        plots.phase_diagram(swept.theory.sel(rho=0.2), ax=ax)
    with pytest.raises(StudyError, match="Did you mean `mse`"):
        plots.error_curves(swept.runs, variable="MSE", ax=ax)
    with pytest.raises(StudyError, match="traces: true"):
        plots.trajectories(swept.runs, ax=ax)


def test_no_phase_is_carried_across_the_end_of_a_line(swept, ax):
    theory = swept.fine.sel(family="flat")
    diagram = swept.diagram.where(swept.diagram.rho < 0.3)
    plots.phase_diagram(theory, diagram=diagram, ax=ax)
    assert len(ax.collections) == 3
    assert all(fill.get_paths()[0].vertices[:, 0].max() < 0.3 for fill in ax.collections)


def test_a_key_that_spans_decades_from_zero_keeps_its_zero(ax):
    results = results_of(alpha=0.9, floor=[0, 1e-6, 1e-5, 1e-4, 1e-2], N=100, seeds=2)
    plots.error_curves(results.runs, results.theory, ax=ax)
    assert [tick.get_text() for tick in ax.get_xticklabels()][:3] == ["0", "10⁻⁶", "10⁻⁵"]
    assert ax.get_xlim()[0] < 0 == points(ax)[0][0][0]
    assert ax.get_xlim()[0] > -1e-6


def test_fits_to_another_criterion_are_not_drawn_over_the_stored_successes(swept, ax):
    runs = swept.runs.sel(family="flat", rho=0.2)
    refitted = fitted(runs, criterion={"observable": "mse", "below": 0.13})
    with pytest.raises(StudyError, match="another `criterion`"):
        plots.success_curves(runs, refitted, ax=ax)


def test_a_word_that_two_keys_hold_keeps_both_entries():
    names = ["gaussian", "rademacher"]
    runs = ampsweep.simulate(
        prior=[*names, "bernoulli"], rho=0.3, ensemble=names, alpha=[0.3, 0.6], N=40, seeds=2
    )
    ax = Figure().add_subplot()
    ampsweep.plots.error_curves(runs, ax=ax)
    assert {"prior = gaussian", "ensemble = gaussian"} <= {text.get_text() for text in ax.get_legend().texts}


USER = """
import pickle, sys
import matplotlib, matplotlib.units
from matplotlib.figure import Figure

results = pickle.loads(sys.stdin.buffer.read())
matplotlib.rcParams.update({"font.size": 17, "pdf.fonttype": 3})
figure = Figure(figsize=(5, 4))

def state():
    settings = dict(dict.items(matplotlib.rcParams))  # Reading the key "backend" would choose one.
    registries = list(matplotlib.colormaps), list(matplotlib.units.registry)
    return settings, registries, list(figure.get_size_inches()), figure.get_layout_engine()

before = state()
from ampsweep import plots
from ampsweep.report.sheet import Panel, Sheet, render

runs, theory, thresholds = results
plots.error_curves(runs, theory, ax=figure.add_subplot(121))
plots.phase_diagram(theory, thresholds, ax=figure.add_subplot(122))
render(Sheet("one", "", [Panel("", lambda ax: plots.deviations(thresholds, ax=ax))]))
assert state() == before and "matplotlib.pyplot" not in sys.modules
assert figure.axes[0].xaxis.label.get_fontsize() == 17
"""


def test_importing_and_plotting_leave_the_users_matplotlib_as_it_was(swept):
    results = pickle.dumps((swept.runs, swept.theory, swept.thresholds))
    subprocess.run([sys.executable, "-c", USER], input=results, check=True)


def test_a_phase_without_a_transition_is_shaded_where_the_lines_end(swept, ax):
    theory, diagram = (
        data.assign(data[["alpha_upper", "alpha_lower"]].where(data.rho < 0.3))
        for data in (swept.fine.sel(family="flat"), swept.diagram)
    )
    theory["phase"] = theory.phase.where(theory.rho < 0.3, "smooth")
    plots.phase_diagram(theory, diagram=diagram, ax=ax)
    colour = ax.get_legend().legend_handles[legend(ax).index("smooth")].get_facecolor()
    (fill,) = (fill for fill in ax.collections if to_hex(fill.get_facecolor()[0]) == to_hex(colour))
    inside = fill.get_paths()[0].contains_points([(0.35, 0.1), (0.35, 0.5), (0.25, 0.1), (0.25, 0.5)])
    assert list(inside) == [True, True, False, False]


def test_other_transitions_are_drawn_and_listed(swept, ax):
    others = xr.DataArray([[0.25, 0.7], [0.25, np.nan]], {"rho": [0.2, 0.4], "transition": [1, 2]})
    attrs = {"long_name": "other lines", "beside": "alpha_upper", "boundary": "alpha"}
    theory = swept.theory.assign(
        alpha_more=others.expand_dims(family=swept.theory.family).assign_attrs(attrs)
    )
    plots.error_curves(swept.runs.sel(rho=0.2), theory, ax=ax)
    assert [line.get_xdata()[0] for line in ax.lines if line.get_label() == "alpha_more"] == [0.25, 0.7]
    ax.clear()
    plots.phase_diagram(theory, ax=ax)
    dots = np.concatenate([line.get_xydata() for line in ax.lines if line.get_marker() == "+"])
    assert dots[:3].tolist() == [[0.2, 0.25], [0.4, 0.25], [0.2, 0.7]] and "other lines" in legend(ax)
    assert tables.other_transitions(Results(swept.runs, theory, swept.thresholds)).rows == [
        ["ρ = 0.2", "upper line", "0.4", "0.25, 0.7"],
        ["ρ = 0.4", "upper line", "0.6", "0.25"],
    ]
