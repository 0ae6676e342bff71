"""A process that imports what local workers need, once, and from which they are forked."""

import os
import signal
import tempfile
from collections.abc import Iterable
from multiprocessing import forkserver

from ampsweep.core.threads import VARIABLES

# The server's socket lies in the temporary folder, and a socket's path holds about 100 bytes.
_LONGEST_FOLDER = 60


def prepare(modules: Iterable[str]) -> None:
    """Call it before Dask is imported. The server starts beside the caller, which can plan meanwhile."""
    if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_FOLDER:
        os.environ.update(dict.fromkeys(VARIABLES, "1"))
        os.environ["DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD"] = "forkserver"
        forkserver.set_forkserver_preload(["distributed", "ampsweep.sweep.worker", *modules])
        # The server and its workers inherit this, so that Ctrl-C cannot catch them while they import.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        forkserver.ensure_running()
        signal.signal(signal.SIGINT, handler)
