"""Notices a dialogue that was typed as plain text, where one voice would read the names aloud."""

import regex

from maya_batch.manifest.utterance import Utterance

_WORD = r"[\p{Lu}\p{Lo}][\p{L}\p{M}\d'’_-]{0,24}"
_NAME = rf"[*\[]{{0,2}}((?:{_WORD}\.? )??{_WORD}(?: \d{{1,2}})?)[*\]]{{0,2}} ?[:：]\**\s"
_OPENING = regex.compile(rf"\s*{_NAME}")
_LATER = regex.compile(rf"(?<=\s){_NAME}")
_CHARS_READ = 2_000
_ADVICE = (
    "To give each speaker a voice, leave out the text and give the row turns: "
    '[{"speaker": "Asha", "text": "..."}, ...].'
)
_NAMES_READ_ALOUD = f"this looks like a script, and one voice will read it, names too. {_ADVICE}"
_BESIDE_TEXT = "the row has a text, so its turns only go to extra. For a dialogue, leave it out."


class ScriptSpotter:
    """Looks at a source's rows in order, as a script may also have a row for each line."""

    def __init__(self) -> None:
        self._last_two: tuple[str | None, str | None] = None, None

    def warning(self, row: Utterance) -> str | None:
        """What to tell the user about `row`, if anything."""
        if row.turns:
            return None
        text = row.text[:_CHARS_READ]
        opening = _OPENING.match(text)
        name = opening[1] if opening else None
        before, last = self._last_two
        self._last_two = last, name
        if '"turns": [{' in row.extra:
            return _BESIDE_TEXT
        if opening is None:
            return None
        is_answered = any(later[1] != name for later in _LATER.finditer(text, opening.end()))
        comes_back = name == before and last not in (None, name)
        return _NAMES_READ_ALOUD if is_answered or comes_back else None
