"""Puts a label's own words into the word times of an engine that was given respellings."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from maya_batch.engines.base import Speech, Word
from maya_batch.quality.limits import TAG, letters
from maya_batch.quality.verdict import is_complete


def with_label_words(speech: Speech, label: str) -> Speech:
    """`speech`, with the words of `label` in its `words`."""
    if not speech.words or speech.piece.text == label:
        return speech
    timed = [word for word in speech.words if letters(word.word)]
    wanted = [word for word in TAG.sub(" ", label).split() if letters(word)]
    return replace(speech, words=tuple(_relabel(timed, wanted, is_complete(speech.stop_reason))))


def _relabel(timed: Sequence[Word], wanted: Sequence[str], complete: bool) -> list[Word]:
    """Where a respelling has more or fewer words than its label, the phrase gets one time."""
    keys = [letters(word.word) for word in timed], [letters(word) for word in wanted]
    blocks = SequenceMatcher(None, *keys, autojunk=False).get_opcodes()
    done: list[Word] = []
    for kind, first, stop, label_first, label_stop in blocks:
        said, labels = timed[first:stop], wanted[label_first:label_stop]
        if kind != "equal" and stop == len(timed) and not complete:
            break  # the audio ends somewhere in these words
        if len(said) == len(labels):
            done += [replace(word, word=label) for word, label in zip(said, labels, strict=True)]
        elif said and labels:
            done.append(Word(" ".join(labels), said[0].start_seconds, said[-1].end_seconds))
        elif said and done:
            done[-1] = replace(done[-1], end_seconds=said[-1].end_seconds)
    return done
