"""The variables of the table of thresholds, with their long names."""

PER_CURVE = {
    "threshold": "threshold for N → ∞",
    "threshold_low": "lower end of the threshold's 95% interval",
    "threshold_high": "upper end of the threshold's 95% interval",
    "threshold_theory": "predicted threshold",
    "p_value": "p-value of the prediction, given the runs",
    "verdict": "verdict against theory",
    "reason": "reason for the verdict",
    "kind": "kind of transition",
    "runs": "number of runs",
    "errors": "number of runs that ended in an error",
    "rising": "whether success grows with the control",
    "shift_scale": "b in midpoint = threshold + b N^(−ν)",
    "shift_exponent": "exponent ν of the midpoint's finite-size shift",
    "width_scale": "w in width = w N^(−width_exponent)",
    "width_exponent": "exponent of the width",
    "law_p_value": "p-value of the finite-size law's fit",
    "curve": "identity of the curve, equal where its results repeat",
}
PER_SIZE = {
    "midpoint": "value of the control at which half the runs succeed",
    "midpoint_low": "lower end of the midpoint's 95% interval",
    "midpoint_high": "upper end of the midpoint's 95% interval",
    "width": "standard deviation of the Gaussian success curve",
}
COMPARED = {"point_observable": "observable that is compared point by point"}
PER_POINT = {
    "point_mean": "mean of the compared observable",
    "point_sem": "standard error of the mean",
    "point_theory": "predicted value of the compared observable",
    "point_verdict": "verdict at this point",
}
TEXT = {"verdict", "reason", "kind", "curve", "point_verdict", "point_observable"}
NAMES = frozenset({*PER_CURVE, *PER_SIZE, *COMPARED, *PER_POINT})
