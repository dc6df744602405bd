"""Applies a user's lexicon around the normaliser: `spoken` before it, and `say` after it."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

from maya_batch.text.user_lexicon import Entry, Hit, UserLexicon, nfc, spelling, substitute

_START = attrgetter("start")
_small_lexicon = lru_cache(maxsize=4096)(UserLexicon)


class Reading(NamedTuple):
    """A text's label, and where the model is to be given other words."""

    spoken_text: str
    respellings: Sequence[Hit] = ()
    """Places in `spoken_text`, each with an entry that has `say`."""
    changes: tuple[str, ...] = ()
    """Each thing that the lexicon did. A row has changed only if these have."""
    unused: Sequence[str] = ()
    """What is `written` in each entry whose `say` found no place, as its words were rewritten."""
    mended_text: str | None = None
    """What the normaliser was given, if the lexicon changed it."""


class TextReader:
    """Reads texts with one lexicon."""

    def __init__(self, entries: Sequence[Entry] = ()) -> None:
        self._all = UserLexicon(entries)
        self._respellings = UserLexicon(entry for entry in entries if not entry.spoken)
        self._normalised: dict[tuple[str, str], str] = {}

    def read(self, text: str, langs: Sequence[str], normalise: Callable[[str], str]) -> Reading:
        """Read a typed text. `langs` are those whose entries apply, the one to prefer first."""
        if not self._all:
            return Reading(normalise(text))
        typed = nfc(text)
        hits = self._all.find(typed, langs)
        if not hits:
            return self.respell(normalise(text), langs)
        mended = [(hit, hit.entry.spoken) for hit in hits if hit.entry.spoken]
        mended_text = substitute(typed, mended) if mended else None
        spoken = normalise(mended_text or text)
        alone = partial(self._normalise_once, normalise, langs[0])
        spoken = _with_own_case(spoken, {words for _, words in mended}, alone)
        changes = [f"{typed[hit.start : hit.end]} is {words}" for hit, words in mended]
        labels = {(e, _label(typed[start:end], e, alone)): None for start, end, e in hits if e.say}
        rewritten = tuple(
            Entry(label, say=entry.say)
            for entry, label in labels
            if spelling(label) and (entry.spoken or label != entry.written)
        )
        places = _places(rewritten, nfc(spoken), typed, hits, normalise) if rewritten else []
        reading = self.respell(spoken, langs, places)
        used = {hit.entry.say for hit in reading.respellings}
        unused = [entry.written for entry, _ in labels if entry.say not in used]
        changes += reading.changes
        return reading._replace(changes=tuple(changes), unused=unused, mended_text=mended_text)

    def respell(self, spoken: str, langs: Sequence[str], more: Sequence[Hit] = ()) -> Reading:
        """Find the respellings in a finished label. `more` are those that are known already."""
        label = nfc(spoken) if self._all else spoken
        hits = self._respellings.find(label, langs)
        if more:
            hits = _apart([*more, *hits])
        if not hits:
            return Reading(spoken)
        changes = tuple(f"{label[start:end]} said {entry.say}" for start, end, entry in hits)
        return Reading(label, hits, changes)

    def _normalise_once(self, normalise: Callable[[str], str], lang: str, words: str) -> str:
        if (lang, words) not in self._normalised:
            self._normalised[lang, words] = normalise(words)
        return self._normalised[lang, words]


def for_model(reading: Reading, start: int, end: int) -> str:
    """`spoken_text[start:end]`, with the respellings that lie wholly inside it."""
    hits = reading.respellings
    within = [
        (Hit(hit.start - start, hit.end - start, hit.entry), hit.entry.say or "")
        for hit in hits[bisect_left(hits, start, key=_START) : bisect_left(hits, end, key=_START)]
        if hit.end <= end
    ]
    return substitute(reading.spoken_text[start:end], within)


def splits_a_respelling(reading: Reading, cut: int) -> bool:
    """Whether a cut at that offset in `spoken_text` falls inside words that are respelt."""
    before = bisect_left(reading.respellings, cut, key=_START)
    return before > 0 and cut < reading.respellings[before - 1].end


def _label(typed: str, entry: Entry, normalise: Callable[[str], str]) -> str:
    """How an entry's words will be written in the label. In lower case, they match any case."""
    label = normalise(entry.spoken or typed).strip(" .,")
    if entry.spoken and label.lower() == entry.spoken.lower():
        return entry.spoken
    shouted = typed.isupper() and not entry.written.isupper()
    return label.lower() if shouted or entry.written.islower() else label


def _places(
    rewritten: tuple[Entry, ...],
    spoken: str,
    typed: str,
    hits: list[Hit],
    normalise: Callable[[str], str],
) -> list[Hit]:
    """Where the words of `hits` went in `spoken`, as against the same words typed elsewhere."""
    find, says = _small_lexicon(rewritten).find, {entry.say for entry in rewritten}
    found = find(spoken, ())
    if len(found) <= sum(hit.entry.say in says for hit in hits):
        return found

    def others_in(part: str) -> list[bool]:
        return [False] * len(find(normalise(part), ()))

    is_own, done = [], 0
    for start, end, entry in hits:
        is_own += others_in(typed[done:start])
        is_own += [True] if entry.say in says else others_in(entry.spoken or typed[start:end])
        done = end
    is_own += others_in(typed[done:])
    return list(compress(found, is_own)) if len(is_own) == len(found) else found


def _with_own_case(spoken: str, wanted: set[str], normalise: Callable[[str], str]) -> str:
    """Undo a change of case in the user's words, such as AIIMS to Aiims."""
    entries = tuple(
        Entry(changed, spoken=words)
        for words in sorted(wanted)
        if words != words.lower() and (changed := normalise(words)) != words
        if changed.lower() == words.lower()
    )
    hits = _small_lexicon(entries).find(spoken, ())
    return substitute(spoken, ((hit, hit.entry.spoken or "") for hit in hits))


def _apart(hits: list[Hit]) -> list[Hit]:
    """`hits` in order, with none that overlaps an earlier or a longer one."""
    kept: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
        if not kept or hit.start >= kept[-1].end:
            kept.append(hit)
    return kept
