import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maya_batch.text.languages import LANGS
from maya_batch.text.normalise import normalise
from maya_batch.text.split import character_limit, split_at_length, split_text

DATA = Path(__file__).parents[1] / "data"
LINES = (DATA / "text/split_cases.jsonl").read_text("utf-8").splitlines()
CASES = [json.loads(line) for line in LINES]
OFFICIAL = json.loads((DATA / "golden/text.json").read_text("utf-8"))["split"]


def squeezed(text):
    return "".join(text.split())


def cuts_inside(phrase, pieces):
    """Whether a cut falls inside any occurrence of `phrase`."""
    whole, cuts, length = squeezed("".join(pieces)), set(), 0
    for piece in pieces:
        length += len(squeezed(piece))
        cuts.add(length)
    spans = [match.span() for match in re.finditer(re.escape(squeezed(phrase)), whole)]
    assert spans, f"{phrase!r} is not in the text"
    return any(start < cut < end for start, end in spans for cut in cuts)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['lang']}-{case['note'][:30]}")
def test_what_belongs_together_stays_together(case):
    for limit in range(60, 400, 7):
        pieces = split_at_length(case["text"], case["lang"], limit)

        assert squeezed("".join(pieces)) == squeezed(case["text"])
        assert all(0 < len(piece) <= limit for piece in pieces)
        assert not [p for p in case["never_split_inside"] if cuts_inside(p, pieces)], limit
