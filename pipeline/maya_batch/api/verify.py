"""`maya_batch.verify`: checks every shard against its receipt."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from maya_batch.corpus import mend as mending
from maya_batch.corpus import verify as verifying
from maya_batch.corpus.copies import is_copy
from maya_batch.corpus.files import writing_to
from maya_batch.corpus.layout import CorpusLayout
from maya_batch.corpus.loose_ends import MEND_ADVICE, loose_ends
from maya_batch.corpus.reader import Corpus, open_corpus
from maya_batch.errors import CheckError
from maya_batch.settings.keywords import AnyPath, as_path, checked
from maya_batch.settings.table import SETTINGS
from maya_batch.settings.values import Number
from maya_batch.wording import counted, printable

_Say = Callable[[str], None]


@dataclass(frozen=True)
class VerifySummary:
    """A corpus in which `verify` found nothing wrong, in numbers of shards."""

    whole: int
    unfinished: int
    repeated: int
    """Those that were made again and gave the same audio."""
    lines: list[str]
    """What the command prints."""


def verify(
    folder: AnyPath,
    *,
    mend: bool = False,
    replay: int | None = None,
    model: AnyPath | None = None,
    codec: AnyPath | None = None,
    speaker_encoder: AnyPath | None = None,
    trust_remote_code: bool | None = None,
    on_line: Callable[[str], object] | None = None,
    progress: bool = True,
) -> VerifySummary:
    """Reread every shard against its receipt, as `maya-batch verify` does.

    `on_line` is called with each line that the command prints, as it is known. Raises `CheckError`
    if anything is missing or damaged, or a shard does not repeat.
    """
    root, lines = as_path("The folder", folder), []
    count = checked("--replay", replay, Number(1, whole=True))
    overrides = _settings(
        model=model,
        codec=codec,
        speaker_encoder=speaker_encoder,
        trust_remote_code=trust_remote_code,
    )

    def say(line: str) -> None:
        lines.append(line)
        if on_line:
            on_line(line)

    if mend:
        _mend(root, say)
    corpus = open_corpus(root)
    _check(corpus, str(folder), say, progress)
    unmade = len(corpus.unfinished())
    whole = len(corpus.state.plan.shards) - unmade
    say(f"{counted(whole, 'shard')} whole." + f" {unmade:,} not yet made." * (unmade > 0))
    repeated = _replay(corpus, count, whole, overrides, say) if count else 0
    return VerifySummary(whole, unmade, repeated, lines)


def _settings(**given: Any) -> dict[str, Any]:
    return {
        key: checked(SETTINGS[key].flag, value, SETTINGS[key].check)
        for key, value in given.items()
        if value is not None
    }


def _mend(root: Path, say: _Say) -> None:
    if not is_copy(layout := CorpusLayout(root)):
        with writing_to(root):
            mending.mend(layout, say)


def _check(corpus: Corpus, name: str, say: _Say, progress: bool) -> None:
    shards, hidden = len(corpus.state.plan.shards), None if progress else True
    with tqdm(total=shards, unit="shard", disable=hidden, leave=False) as bar:
        problems = list(map(printable, dict.fromkeys(verifying.verify(corpus, bar.update))))
    for problem in problems:
        say(problem)
    if problems:
        advice = (
            MEND_ADVICE if loose_ends(corpus) else f"For a damaged or missing file: {corpus.advice}"
        )
        raise CheckError(f"{counted(len(problems), 'problem')} in {name}. {advice}", problems)


def _replay(corpus: Corpus, count: int, whole: int, overrides: dict[str, Any], say: _Say) -> int:
    from maya_batch.running.replay import replay  # slow to import

    shards = []
    for shard in replay(corpus, count, overrides):
        say(str(shard))
        shards.append(shard)
    if len(shards) < min(count, whole):
        say("The other shards have had rows redone or removed, and cannot be replayed.")
    if differ := [str(shard) for shard in shards if shard.different]:
        raise CheckError(f"{counted(len(differ), 'shard')} did not repeat on this machine.", differ)
    return sum(shard.other_version is None for shard in shards)
