import json
import unicodedata
from pathlib import Path

import pytest

from maya_batch.text.normalise import normalise

LINES = (Path(__file__).parents[1] / "data/text/normalise_cases.jsonl").read_text("utf-8")
CASES = [json.loads(line) for line in LINES.splitlines()]


def nfc(text):
    return unicodedata.normalize("NFC", text)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['lang']}-{case['category']}")
def test_a_text_is_said_by_the_conventions(case):
    spoken = normalise(case["text"], case["lang"])

    if "expect" in case:
        assert spoken == nfc(case["expect"])
    assert [part for part in case.get("must_contain", []) if nfc(part) not in spoken] == []
    assert [part for part in case.get("must_not_contain", []) if nfc(part) in spoken] == []
    assert not any(map(str.isdigit, spoken))
