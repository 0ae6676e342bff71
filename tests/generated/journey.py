"""Takes a study through its runs, stores, figures and page, in this process."""

from contextlib import closing

import pytest
import xarray as xr
import yaml

from ampsweep import StudyError
from ampsweep.core.threads import one_thread
from ampsweep.pipeline import results
from ampsweep.pipeline.folder import Folder
from ampsweep.report import page
from ampsweep.report.sheet import Picture
from ampsweep.schema import loading
from ampsweep.schema.resolve import resolve
from ampsweep.store import smooth
from ampsweep.sweep import memory, parts
from ampsweep.sweep.campaign import campaigns
from ampsweep.sweep.driver import Driver, ThisProcess
from ampsweep.sweep.ledger import Ledger
from support.figures import assert_tidy


def as_yaml(keys):
    return yaml.safe_dump(keys, default_flow_style=None, sort_keys=False)


def report_or_refusal(keys):
    """Returns the refusal of the study, or None once its report is written. Any other end raises.

    The results go into the working directory.
    """
    try:
        study = resolve(loading.parse(as_yaml(keys), "the generated study"))
        memory.refuse_oversize(study, memory.available())
    except StudyError as refusal:
        return str(refusal)
    folder = Folder.of(study)
    with closing(parts.Writer(folder.parts)) as writer, one_thread():
        ledger = Ledger([], writer)
        driver = Driver(ledger)
        driver.ask(campaign.rounds(ledger) for campaign in campaigns(study))
        driver.run(ThisProcess())
    with pytest.MonkeyPatch.context() as patch:
        # Both only save time: fewer points on the lines of theory, and figures that are not encoded.
        patch.setattr(smooth, "_POINTS", 5)
        patch.setattr(page, "render", lay_out)
        results.build(folder)

    runs = xr.open_zarr(folder / "runs.zarr")
    errors = set(runs["message"].values[runs["status"].values == "error"])
    assert not errors, f"runs ended in `error`: {errors}"
    assert "</html>" in (folder / "report.html").read_text(encoding="utf-8")
    return None


def lay_out(sheet):
    return Picture(b"", b"", assert_tidy(sheet).get_figwidth())
