"""Record the pins that are new or whose versions have risen: `PYTHONPATH=tests python -m pins [word ...]`.

With words, only the pins whose names contain one of them are computed.
"""

import sys
import tempfile
from pathlib import Path

from ampsweep.core.threads import one_thread
from pins.cases import write_inputs
from pins.pinning import compute, load, names, record

refused = False
with tempfile.TemporaryDirectory() as inputs, one_thread():
    write_inputs(Path(inputs))
    for name in names():
        if any(word in name for word in sys.argv[1:] or [""]):
            before = load(name)
            if moved := record(name, compute(name, Path(inputs))):
                refused = True
                print(f"{name}: NOT recorded, since no version has risen", *moved, sep="\n  ")
            elif load(name) != before:
                print(f"{name}: recorded")
if refused:
    sys.exit("Undo the change, or raise the `version` of the component that it belongs to.")
