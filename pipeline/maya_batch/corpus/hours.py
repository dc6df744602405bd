"""How much of a corpus counts towards the `--hours` that were asked of it."""

from maya_batch.corpus.reader import Corpus
from maya_batch.corpus.turns import turn_of
from maya_batch.job import seconds_towards


def usable_seconds(corpus: Corpus) -> dict[str, float]:
    """Kept speech by language, less that of dialogues which have lost a turn."""
    seconds = corpus.tally.seconds_by_lang
    rejected = (turn_of(row["extra"]) for row in corpus.rows(["extra"], rejected=True))
    if broken := {(turn.dialogue, turn.take) for turn in rejected if turn}:
        for row in corpus.rows(["extra", "lang", "duration_seconds"]):
            if (turn := turn_of(row["extra"])) and (turn.dialogue, turn.take) in broken:
                seconds[row["lang"]] = round(seconds[row["lang"]] - row["duration_seconds"], 6)
    return seconds


def seconds_to_go(corpus: Corpus) -> float:
    """The speech that rounds still to come must add, as the receipts tell it."""
    kept, targets = corpus.tally.seconds_by_lang, corpus.state.hours.items()
    short = (hours * 3600 - seconds_towards(target, kept) for target, hours in targets)
    return sum(max(0.0, seconds) for seconds in short) if corpus.state.more_rounds else 0.0


def rounds_notice(corpus: Corpus) -> str | None:
    """A warning, if a run stopped on its way to its hours."""
    if not corpus.state.more_rounds:
        return None
    return "The corpus is unfinished: its run has yet to reach the --hours that were asked."
