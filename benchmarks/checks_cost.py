"""What the always-on checks cost `bench`: runs with them, and with their measuring taken out.

python benchmarks/checks_cost.py ROWS PAIRS
"""

import sys
from unittest import mock

from maya_batch.bench.measure import Workload, measure
from maya_batch.quality.inspector import Inspector
from maya_batch.quality.verdict import Signals, Verdict


def pass_unseen(inspector, speeches, labels):
    return [Verdict(signals=Signals(0, 0, 0, 1, 0))] * len(speeches)


def main(rows: int, pairs: int) -> None:
    for label, inspect in [("checked", Inspector.inspect), ("unchecked", pass_unseen)] * pairs:
        with mock.patch.object(Inspector, "inspect", inspect):
            run = measure(Workload(rows), "random:maya2")
        print(f"{label}: {run.audio_seconds_per_second:,.0f} audio-s/s on {run.device}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
