"""Lists with pipes between their fields: LJSpeech's, Piper's, Tacotron's and seed-tts's."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from maya_batch.manifest.decoding import Line
from maya_batch.manifest.headerless import shapes
from maya_batch.manifest.record import Record
from maya_batch.manifest.sample import HEAD_LINES, most
from maya_batch.script import BadRow
from maya_batch.wording import quoted

_ID_AND_PIPE = re.compile(  # an id, then a pipe that is not standing in for a danda
    r"\s*([^\s|,;]{1,200}\|(?!\s)|[A-Za-z_./ -]{0,99}\d[\w./-]{0,99}\s*\|).*\w"
)


def is_pipe_list(texts: list[str]) -> bool:
    """Whether pipes divide most lines into fields, and are neither dandas nor ornament."""
    piped = [text for text in texts if "|" in text]
    if most(map(shapes.has_only_dandas, piped)):
        if most(text.endswith("|") for text in piped) or most("| " in text for text in piped):
            return False
        lasts = [text.rpartition("|")[2] for text in piped]
        ends_with_labels = len(piped) > 1 and not any(map(shapes.is_sentence, lasts))
        return (ends_with_labels and len(piped) > len(texts) / 2) or _starts_with_ids(texts)
    if _starts_with_ids(texts):
        return True
    if len(piped) <= len(texts) / 2 or most(text.endswith("|") for text in piped):
        return False
    [(_, alike)] = Counter(text.count("|") for text in piped).most_common(1)
    return alike > len(texts) / 2 and (len(piped) > 1 or not re.search(r"\|\s", piped[0]))


def pipe_layout(texts: list[str]) -> str | None:
    """The layout that a pipe list surely has, or None."""
    if not _starts_with_ids(texts) or most(map(shapes.has_only_dandas, texts)):
        return None
    rows = [_fields(text) for text in texts]
    if most(map(_is_seed_tts, rows), 0.49):
        return "seed-tts"
    rows = [row for row in rows if len(row) in (2, 3)]
    if len(rows) < len(texts) / 2 or not _are_ids([row[0] for row in rows]):
        return None
    full = [row for row in rows if len(row) == 3 and row[1] and row[2]]
    if len(full) < len(rows) / 2:
        return "id|text" if _are_id_and_text(rows) else None
    if _are_piper(full):
        return "id|speaker|text"
    if most(shapes.is_spoken_form(row[1], row[2]) for row in full):
        return None if most(shapes.is_never_text(row[2]) for row in full) else "id|text|spoken text"
    return "path|text|speaker number" if _end_with_speaker_numbers(full) else None


def ljspeech_rows(
    lines: Iterable[Line], fits: Callable[[list[str]], bool] | None = None
) -> Iterator[Record | BadRow]:
    """The last field that is not empty is the text. Quotes are ordinary characters."""
    for number, (row_id, *texts) in _rows(lines):
        if len(texts) not in (1, 2):
            layout = "LJSpeech lines are id|text or id|text|spoken text"
            yield BadRow(number, f"{layout}, and this one has {len(texts)} pipes.")
        elif fits and not fits(texts):
            last = quoted(texts[-1] or texts[0])
            problem = f"the last field, {last}, is not a text like those of the other lines."
            fix = "Correct the line, or pass --source-format ljspeech to speak it as it is."
            yield BadRow(number, f"{problem} {fix}", row_id or None)
        elif len(texts) == 2 and all(texts) and texts[0] != texts[1]:
            yield Record(number, {"id": row_id, "text": texts[1], "raw_text": texts[0]})
        else:
            yield Record(number, {"id": row_id, "text": texts[-1] or texts[0]})


def checked_ljspeech_rows(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """LJSpeech's rows. One that ends with a label, phonemes or a translation is a bad row."""
    return ljspeech_rows(lines, _ends_with_its_text)


def id_text_rows(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """`id|text`. A third field that is no spoken form may be the rest of a text with a pipe."""

    def fits(texts: list[str]) -> bool:
        return len(texts) == 1 or not all(texts) or shapes.is_spoken_form(texts[0], texts[1])

    return ljspeech_rows(lines, fits)


def piper_rows(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """`id|speaker|text`, with the speaker as `raw_text`. A speaker alone is a bad row."""

    def fits(texts: list[str]) -> bool:
        if not all(texts[1:]) or len(texts) == 1:
            return not texts[0] or not shapes.is_label(texts[0])
        return _ends_with_its_text(texts) or shapes.is_sentence(texts[1])

    return ljspeech_rows(lines, fits)


def speaker_number_rows(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """`path|text|speaker number`. The path is the id, and the number goes to `extra`."""
    for number, fields in _rows(lines):
        if len(fields) == 3 and fields[2].isdecimal():
            yield Record(number, dict(zip(("id", "text", "speaker_id"), fields, strict=True)))
        else:
            yield BadRow(number, "lines here are path|text|speaker number. Correct this one.")


def seed_tts_rows(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """`id|clip's text|clip|text`, and perhaps the path of a recording of the text."""
    names = ("id", "ref_text", "ref_audio", "text", "target_audio")
    for number, fields in _rows(lines):
        has_paths = len(fields) == 4 or (len(fields) == 5 and _is_path_or_empty(fields[4]))
        if has_paths and fields[2] and not shapes.is_never_text(fields[3]):
            yield Record(number, dict(zip(names, fields, strict=False)))
        else:
            layout = "seed-tts lines are id|clip's text|clip|text, and at most one more path"
            yield BadRow(number, f"{layout}. Correct this one.")


def _rows(lines: Iterable[Line]) -> Iterator[tuple[int, list[str]]]:
    for number, line, _ in lines:
        if any(fields := _fields(line)):
            yield number, fields


def _fields(line: str) -> list[str]:
    return [field.strip() for field in line.split("|")]


def _starts_with_ids(texts: list[str]) -> bool:
    return most(map(_ID_AND_PIPE.match, texts[:HEAD_LINES]))


def _is_path_or_empty(field: str) -> bool:
    return not field or shapes.is_audio_path(field)


def _is_seed_tts(row: list[str]) -> bool:
    return (
        len(row) in (4, 5)
        and shapes.is_audio_path(row[2])
        and all(map(shapes.is_sentence, (row[1], row[3])))
        and all(map(_is_path_or_empty, row[4:]))
    )


def _are_ids(firsts: list[str]) -> bool:
    """Whether the first fields are neither texts nor a few speakers' names."""
    is_varied = shapes.distinct_share(firsts) > 0.5 or most(map(shapes.is_audio_path, firsts))
    return is_varied and not most(map(shapes.is_punctuated, firsts))


def _are_id_and_text(rows: list[list[str]]) -> bool:
    """Whether rows are `id|text`, and not a short text and its speaker."""
    lasts = [row[-1] or row[1] for row in rows]
    if most(map(shapes.is_never_text, lasts)):
        return False
    if most(map(shapes.is_sentence, lasts)):
        return True
    if most(" " not in row[0] and re.search(r"[\d_/]", row[0]) for row in rows):
        return True
    is_counted = most(re.search(r"[\d_]", last) for last in lasts)
    return most(shapes.is_audio_path(row[0]) for row in rows) or (
        not is_counted and shapes.distinct_share(lasts) == 1
    )


def _are_piper(rows: list[list[str]]) -> bool:
    """Whether the middle field names a speaker and the last is the text."""
    _, middles, lasts = (list(column) for column in zip(*rows, strict=True))
    if most(map(shapes.is_never_text, lasts)) or most(map(_is_spaced_letters, lasts)):
        return False
    if most(shapes.is_spoken_form(middle, last, 1) for _, middle, last in rows if " " in middle):
        return False
    varied, last_varied = shapes.distinct_share(middles), shapes.distinct_share(lasts)
    is_short = most(
        len(middle.split()) <= 3 and not shapes.is_punctuated(middle) for middle in middles
    )
    if is_short and varied < last_varied and (varied <= 0.5 or most(map(shapes.is_label, middles))):
        return True
    if not most(map(shapes.is_label, middles)) or most(map(shapes.is_label, lasts)):
        return most(map(str.isdecimal, middles)) and not most(map(shapes.is_number, lasts))
    return len(rows) < 20 or varied < 1 or most(re.search(r"\d", middle) for middle in middles)


def _is_spaced_letters(field: str) -> bool:
    phones = field.split()
    return field.isascii() and len(phones) > 2 and all(len(phone) < 3 for phone in phones)


def _end_with_speaker_numbers(rows: list[list[str]]) -> bool:
    if not most(row[2].isdecimal() for row in rows):
        return False
    if most(shapes.is_sentence(row[1]) and not shapes.is_label(row[1]) for row in rows):
        return True
    middles, lasts = [row[1] for row in rows], [row[2] for row in rows]
    is_words = not most(shapes.is_never_text(text) or shapes.is_number(text) for text in middles)
    return is_words and shapes.distinct_share(lasts) < shapes.distinct_share(middles)


def _ends_with_its_text(texts: list[str]) -> bool:
    if len(texts) == 1 or not all(texts) or texts[0] == texts[1]:
        return True
    middle, last = texts
    if shapes.is_label(middle):
        return not shapes.is_never_text(last)
    is_long = len(middle.split()) > 3 or not shapes.is_sentence(last) or shapes.is_never_text(last)
    return not is_long or shapes.is_spoken_form(middle, last, share=0.2)
