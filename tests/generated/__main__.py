"""Run generated studies by hand, and print each one that fails as YAML.

    cd tests && python -m generated 100 400 --seconds 60

The exit status is 1 if a study failed or ran out of time.
"""

import argparse
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import chdir

from generated.journey import as_yaml, report_or_refusal
from generated.studies import generate, write_input_files


class OutOfTime(BaseException):
    """Not an `Exception`, which a run would catch and store as its own error."""


def interrupt(*_):
    raise OutOfTime


def attempt(keys, seconds):
    """How the study ended, and the details."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_input_files()
        try:
            # Processor time, so that a busy machine gives the same outcome.
            signal.setitimer(signal.ITIMER_PROF, seconds, 1)
            refusal = report_or_refusal(keys)
        except (Exception, OutOfTime) as error:
            ending = "OUT OF TIME" if isinstance(error, OutOfTime) else "FAILED"
            return ending, f"\n{as_yaml(keys)}{traceback.format_exc()}"
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    return ("refused", refusal) if refusal else ("report", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("start", type=int, help="the first seed")
    parser.add_argument("stop", type=int, help="one past the last seed")
    parser.add_argument("--seconds", type=float, default=60, help="processor time for each study")
    arguments = parser.parse_args()
    signal.signal(signal.SIGPROF, interrupt)
    endings = Counter()
    for seed in range(arguments.start, arguments.stop):
        start = time.process_time()
        ending, details = attempt(generate(seed), arguments.seconds)
        endings[ending] += 1
        print(f"# seed {seed}: {ending} in {time.process_time() - start:.1f} s. {details}", flush=True)
    print(dict(endings))
    return int(not endings.keys() <= {"report", "refused"})


if __name__ == "__main__":
    sys.exit(main())
