"""Holds a source's rows until the last is read, then hands back those that `--hours` chooses."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import count, takewhile
from typing import IO

from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.planning.hours import Candidate, Standing, add_takes
from maya_batch.planning.identity import IdRegistry, take_id
from maya_batch.planning.takes import ReadyRow
from maya_batch.seeds import stable_hash
from maya_batch.settings.values import ALL_LANGS
from maya_batch.wording import counted, listed, quoted


class HoursChoice:
    """One pass over a source. Its texts wait in `file`, and not in memory."""

    def __init__(self, job: Job, standing: Standing, file: IO[bytes]) -> None:
        self._job, self._standing, self._file = job, standing, file
        self._first_ids: list[str] = []
        self._candidates: dict[str, list[Candidate]] = defaultdict(list)

    def offer(self, ready: ReadyRow, seconds: list[float]) -> None:
        """Hold a good row, with the seconds expected of each of its texts.

        A dialogue in several languages belongs to the one that it has most of.
        """
        by_lang: dict[str, float] = defaultdict(float)
        for prepared, own in zip(ready.texts, seconds, strict=True):
            by_lang[prepared.lang] += own
        target = (
            ALL_LANGS if ALL_LANGS in self._job.hours else max(by_lang, key=by_lang.__getitem__)
        )
        rank = stable_hash("hours", self._job.seed, ready.id)
        self._candidates[target].append(Candidate(rank, len(self._first_ids), sum(seconds)))
        self._first_ids.append(ready.script_ids[0])
        pickle.dump(ready, self._file)

    def chosen(
        self, ids: IdRegistry, warn: Callable[[str], None]
    ) -> Iterator[tuple[ReadyRow, int]]:
        """Each chosen row and its number of takes, in the source's order."""
        takes = [self._planned_takes(first, ids) for first in self._first_ids]
        for target, hours in self._job.hours.items():
            if warning := add_takes(target, hours, self._candidates[target], takes, self._standing):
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
            return name in self._standing.planned and not (take and name in ids)

        return sum(1 for _ in takewhile(is_planned, count()))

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
