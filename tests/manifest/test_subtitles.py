import json

import pytest

from tests.support.planning import read

TIMES = "00:00:01,000 --> 00:00:02,500"
VTT = """WEBVTT - a ferry
Kind: captions

STYLE
::cue { color: red }

NOTE checked
by nobody

opening
00:01.000 --> 00:02.500 align:start position:10%
<v.loud Asha Rao>Fish &amp; <c.blue>chips</c>,
<00:00:02.000>please.</v>

00:03.000 --> 00:04.000
\x20
NOTE the time.
"""


def test_vtt_speaks_only_the_words_of_its_cues(save):
    rows, bad = read(save(VTT))
    assert [(row.line, row.text) for row in rows] == [
        (10, "Fish & chips, please."),
        (15, "NOTE the time."),
    ]
    extra = {"start": "00:00:01.000", "end": "00:00:02.500", "speaker_name": "Asha Rao"}
    assert (json.loads(rows[0].extra), rows[0].voice, bad) == (extra, None, [])


@pytest.mark.parametrize(
    ("payload", "text"),
    [
        ('{\\an8}<i>Look</i> <font color="red">up</font>.', "Look up."),
        ("It was\n1984", "It was 1984"),
        ("If a < b and c > d, stop.", "If a < b and c > d, stop."),
        ("One<br>two\\Nthree", "One two three"),
        ("[laughs] R&D&notes", "[laughs] R&D&notes"),
        ("Text", "Text"),
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n", "\n \n\n"])
def test_a_cue_loses_its_marks_and_no_word(save, payload, text, gap):
    rows, bad = read(save(f"1\n{TIMES} X1:40 X2:600\n{payload}{gap}2\n{TIMES}\nNext."))
    assert ([row.text for row in rows], bad) == ([text, "Next."], [])


@pytest.mark.parametrize(
    "block",
    [
        f"2\n{TIMES}\n♪ ♪",
        f"2\n{TIMES}",
        f"2\n{TIMES}\n ",
        f"2\n{TIMES} Words beside the times.",
        "2\n00:00:03,000 -> 00:00:04,000\nA broken arrow.",
        "2\n00:00:03,000 --> 00:99:04,000\nNo such time.",
        f"2\n{TIMES}\nOne.\n3\n00:00:03,000 -> 00:00:04,000\nTwo.",
        "Words below a blank line.",
    ],
)
def test_a_block_that_gives_no_text_is_a_bad_row(save, block):
    rows, [bad] = read(save(f"1\n{TIMES}\nFirst.\n\n{block}\n\n3\n{TIMES}\nLast.\n"))
    assert ([row.text for row in rows], bad.line) == (["First.", "Last."], 5)


def test_a_subtitle_file_with_no_sound_cue_is_not_spoken_as_lines(save):
    rows, bad = read(save("1\n00:00:01 -> 00:00:02\nHello there.\n", "film.srt"))
    assert (rows, len(bad)) == ([], 1)


def test_speakers_labels_get_a_warning(save):
    warnings = []
    read(save(f"1\n{TIMES}\nASHA: Hello.\n\n2\n{TIMES}\n- RAVI: Hello.\n"), warnings)
    assert ["speaker's label" in warning for warning in warnings] == [True]
