"""The `ampsweep` command. Each command imports what it needs when it runs, so that help is quick."""

import os
import sys

from cyclopts import App

import ampsweep
from ampsweep.cli import exploring, inspecting, running, solving, steps
from ampsweep.core.errors import StudyError
from ampsweep.core.tuning import tune_process

app = App(name="ampsweep", help=ampsweep.__doc__, version=ampsweep.__version__, help_format="markdown")
app.command(running.init, sort_key=0)
app.command(running.run, sort_key=1)
app.command(inspecting.plan, sort_key=2)
app.command(inspecting.status, sort_key=2)
app.command(running.report)
app.command(inspecting.replay)
app.command(running.merge)
app.command(exploring.theory)
app.command(solving.solve)
app.command(exploring.catalogue, name="list")
app.command(steps.step, show=False)


def main() -> None:
    tune_process()
    try:
        app()
    except StudyError as error:
        sys.exit(f"ampsweep: {error}")
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(f"ampsweep: {error}. Finished runs are kept.")
