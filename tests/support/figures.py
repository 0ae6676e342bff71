"""Checks on a figure of the report."""

import itertools
import warnings

from ampsweep.report.sheet import compose


def assert_tidy(sheet):
    """Draw `sheet` without a warning and with nothing cut off, covered or unlabelled. Returns the figure."""
    with warnings.catch_warnings(action="error"):
        figure = compose(sheet)
    boxes = [artist.get_tightbbox() for artist in (*figure.axes, *figure.legends)]
    inside = all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert inside, f"something in `{sheet.name}` is cut off"
    apart = not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
    assert apart, f"something in `{sheet.name}` is covered"
    assert all(ax.get_xlabel() and (ax.get_ylabel() or sheet.rows) for ax in figure.axes)
    return figure
