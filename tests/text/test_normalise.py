import json
import sys
import unicodedata
from pathlib import Path

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from maya_batch.text.languages import LANGS, fits_script
from maya_batch.text.normalise import disarm, normalise

DATA = Path(__file__).parents[1] / "data/text"
CASES = [
    json.loads(line)
    for name in ("normalise_cases.jsonl", "running_text_cases.jsonl")
    for line in (DATA / name).read_text("utf-8").splitlines()
]


def nfc(text):
    return unicodedata.normalize("NFC", text)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['lang']}-{case['category']}")
def test_a_text_is_said_by_the_conventions(case):
    spoken = normalise(case["text"], case["lang"])
    if case["lang"] == "hi":  # the case files have no nuktas in Hindi
        spoken = spoken.replace("\u093c", "")

    if "expect" in case:
        assert spoken == nfc(case["expect"])
    assert [part for part in case.get("must_contain", []) if nfc(part) not in spoken] == []
    assert [part for part in case.get("must_not_contain", []) if nfc(part) in spoken] == []
    assert not any(map(str.isdigit, spoken))


def further_cases():
    lines = (DATA / "spoken_forms.txt").read_text("utf-8").splitlines()
    return [line.split(" | ") for line in lines if line and not line.startswith("#")]


@pytest.mark.parametrize(("lang", "written", "spoken"), further_cases())
def test_a_written_form_is_said_in_full(lang, written, spoken):
    assert normalise(written, lang) == nfc(spoken)


@pytest.mark.parametrize("lang", sorted(set(LANGS) - {"en"}))
def test_the_rows_language_picks_every_word(lang):
    text = (
        "₹1.01, $2,000.50, €3, £4 Cr, 3-5, -4°C, 7.5%, 1 kg, 60 km/h, 40 GB, 9 PM, 7:15:20 am,"
        " 6:00, 01/02/1962, 3/4, 2:1, 4x4, QX47T9,"
        " www.a.b/c_d-e?f=1, +91 90000 12345, 2^8 > 3 & 1 < 2"
    )
    spoken = normalise(text, lang)

    assert fits_script(spoken, lang)
    assert not regex.search(r"[\p{Latin}\p{N}\p{S}\p{P}--,]", spoken, regex.V1)


def test_a_language_without_words_keeps_its_digits():
    assert normalise(" Il est <|audio|>  5 h (déjà).", "fr") == "Il est 5 h (déjà)."


def test_a_number_too_long_to_count_is_read_out():
    assert normalise("₹" + "7" * 5000, "en") == ", ".join(["seven"] * 5000) + " rupees"


FRAGMENTS = [
    *"0123456789    ,.:-/+()[]{}<>|₹$%°@#&=*^'\"_~x…²½३٣௰①\n\u200d\u200b\u0301\ud800🙂",
    *["12", "1962", "2026", "Rs", "kg", "pm", "a.m.", "st", "Dr", "No", "OTP", "in", "www", "com"],
    *["&amp;", "&#39;", "<b>", "</b>", "[7]", "](a.b)", "## ", "> ", "\n\n", "-\n", "\x1b[0m"],
    *["THE", "IT", "II", "I", "Part", "King", "St", "Mar", "won", "डॉ", "सुबह", "km", "″", "--"],
    *["ABCE", "lakh", "[laughs]", "<|", "|>", "}:", "वीं", "बजे", "ज़", "ஆம்", "টা"],
]


@settings(max_examples=1500)
@given(
    st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=20).map("".join),
    st.sampled_from(LANGS),
)
def test_no_digit_is_left_and_a_second_pass_changes_nothing(text, lang):
    spoken = normalise(text, lang)

    assert not any(map(str.isdigit, spoken))
    assert normalise(spoken, lang) == spoken
    assert disarm(spoken) == spoken


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([f for f in FRAGMENTS if f.isalpha()] + [*"  ,.?।", "th", "ज़"])),
    st.sampled_from(["en", "hi"]),
)
def test_bare_words_are_said_as_they_are_when_no_rule_is_skipped(parts, lang):
    text = "".join(parts)

    assert normalise(text, lang) == normalise(f"\u200b{text}", lang)


def test_every_numeral_in_unicode_is_said():
    numerals = [char for char in map(chr, range(sys.maxunicode)) if char.isdigit()]

    assert all(normalise(numeral, "en").replace(" ", "").isalpha() for numeral in numerals)


@pytest.mark.parametrize("lang", ["bn", "as"])
def test_a_numeral_typed_for_the_danda_is_not_read_as_a_fraction(lang):
    assert normalise("আমি যাব\u09f7 তুমি এসো \u09f7", lang) == normalise("আমি যাব। তুমি এসো ।", lang)
