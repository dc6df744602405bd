"""Holds a source's rows until the last is read, then hands back those that `--hours` chooses."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import count, takewhile
from typing import IO

from maya_batch.errors import InputError
from maya_batch.job import ALL_LANGS, Job
from maya_batch.planning.hours import Candidate, Standing, add_takes, check_reachable
from maya_batch.planning.identity import IdRegistry, take_id
from maya_batch.planning.takes import ReadyRow
from maya_batch.seeds import stable_hash
from maya_batch.settings.values import MAX_TAKES
from maya_batch.wording import counted, listed, quoted


class HoursChoice:
    """One pass over a source. Its texts wait in `file`, and not in memory."""

    def __init__(self, job: Job, standing: Standing, file: IO[bytes]) -> None:
        self._job, self._standing, self._file = job, standing, file
        self._planned = standing.read_planned_ids()
        self._first_ids: list[str] = []
        self._candidates: dict[str, list[Candidate]] = defaultdict(list)

    def offer(self, ready: ReadyRow, seconds: list[float]) -> None:
        """Hold a good row, with the seconds expected of each of its texts."""
        target = ALL_LANGS if ALL_LANGS in self._job.hours else ready.texts[0].lang
        rank = stable_hash("hours", self._job.seed, ready.id)
        number, dropped = len(self._first_ids), self._dropped_takes(ready)
        self._candidates[target].append(Candidate(rank, number, sum(seconds), dropped))
        self._first_ids.append(ready.script_ids[0])
        pickle.dump(ready, self._file)

    def chosen(
        self, ids: IdRegistry, warn: Callable[[str], None]
    ) -> Iterator[tuple[ReadyRow, int]]:
        """Each chosen row and its number of takes, in the source's order."""
        takes = [self._planned_takes(first, ids) for first in self._first_ids]
        most_takes = 1 if self._job.limit else MAX_TAKES
        if self._job.limit:
            warn("with --limit, --hours repeats no text, and so may fall short.")
        for target, hours in self._job.hours.items():
            candidates = self._candidates[target]
            if not self._job.limit:
                check_reachable(target, hours, candidates)
            if candidates and (
                warning := add_takes(target, hours, candidates, takes, self._standing, most_takes)
            ):
                warn(warning)
        if left_out := self._without_target(takes):
            rows = counted(left_out.total(), "row")
            langs = listed(f"{lang} {own:,}" for lang, own in left_out.most_common())
            warn(f"--hours leaves out {rows} in other languages: {langs}.")
        self._file.seek(0)
        for own_takes in takes:
            ready: ReadyRow = pickle.load(self._file)
            if own_takes:
                _check_take_ids(ready, own_takes, ids)
                yield ready, own_takes

    def _planned_takes(self, first_id: str, ids: IdRegistry) -> int:
        def is_planned(take: int) -> bool:
            name = take_id(first_id, take, 1)
            return name in self._planned and not (take and name in ids)

        return sum(1 for _ in takewhile(is_planned, count()))

    def _dropped_takes(self, ready: ReadyRow) -> int:
        planned, dropped = self._planned, self._standing.dropped
        if not dropped:
            return 0
        names = ([take_id(own, take, 1) for own in ready.script_ids] for take in count())
        return sum(
            not dropped.isdisjoint(own) for own in takewhile(lambda own: own[0] in planned, names)
        )

    def _without_target(self, takes: list[int]) -> Counter[str]:
        others = self._candidates.keys() - self._job.hours.keys()
        return Counter(
            lang
            for lang in sorted(others)
            for row in self._candidates[lang]
            if not takes[row.number]
        )


def _check_take_ids(ready: ReadyRow, takes: int, ids: IdRegistry) -> None:
    for take in range(1, takes):
        for own_id in ready.script_ids:
            if (name := take_id(own_id, take, 1)) in ids:
                raise InputError(
                    f"--hours needs the id {quoted(name)} for another take of {quoted(own_id)}, "
                    "and a row has it. Give that row another id."
                )
