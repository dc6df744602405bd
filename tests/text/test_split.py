import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maya_batch.text.languages import LANGS
from maya_batch.text.length import expected_frames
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


AGREED = {
    "short",
    "off",
    "hi_default",
    "ta_default",
    "en_small",
    "hi_small",
    "overlong_is_cut_at_spaces",
}
STORM = "Did anyone notice the storm?"
TRAIN = (
    "The morning train left the station a little after six. "
    f"It crossed two rivers and a wide plain before noon! {STORM}"
)
ASLEEP = "Nobody did; they were all asleep."
DEPARTURES = {  # each official weakness, and the pieces that we make instead
    # It cuts at a semicolon as readily as at the end of a sentence.
    "en_default": [
        f"{TRAIN} {ASLEEP} {TRAIN}",
        f"{ASLEEP} {TRAIN} {ASLEEP} {TRAIN}".removesuffix(f" {STORM}"),
        f"{STORM} {ASLEEP} {TRAIN} {ASLEEP}",
    ],
    # It changes the white space of a text that needs no cut.
    "space_after_terminal_collapses": ["One.\n\nTwo.   Three\nfour  five."],
    # It lets a piece run 30% over the length that was asked for.
    "overlong_within_30_percent_is_kept": [("word " * 67).strip(), "word " * 17 + "end."],
    "fault_commas_get_no_priority": [
        "First we packed the bags,",
        "then we locked the door and walked to the bus,",
        "and then it rained",
    ],
    "fault_abbreviation": ["We went across the town to see Dr. Rao", "about the broken arm."],
    "fault_closing_quote": ['She said "we are leaving now."', "Then the door closed behind her."],
    "fault_no_spaces": ["यहएकलंबावाक्यहै।" * count for count in (19, 19, 2)],
    "fault_one_word_tail": ["This sentence is just long enough to", "fill it. Yes."],
    "fault_tag_cut_in_two": [
        "He stood up very slowly",
        "[clears throat] and began to",
        "read the long letter aloud",
    ],
}


@pytest.mark.parametrize("case", OFFICIAL, ids=lambda case: case["name"])
def test_we_match_the_official_splitter_except_in_its_weaknesses(case):
    pieces = split_text(case["text"], case["lang"], case["chunk_s"])

    if case["name"] in AGREED:
        assert pieces == case["pieces"]
    else:
        assert pieces == DEPARTURES[case["name"]] != case["pieces"]


def test_two_sentences_become_two_pieces():
    pieces = split_text("Your order left at noon. The guest never came.", "en", 2.0)

    assert pieces == ["Your order left at noon.", "The guest never came."]


@pytest.mark.parametrize(
    ("lang", "written"),
    [("en", "₹2,360.75"), ("en", "OTP 705318"), ("hi", "21/04/2027"), ("ta", "1,25,350")],
)
def test_a_number_stays_whole_after_it_has_become_words(lang, written):
    spoken = normalise(written, lang).removeprefix("OTP ")
    text = f"{'la ' * 30}{spoken}{' la' * 30}"

    for limit in range(len(spoken), len(text)):
        assert not cuts_inside(spoken, split_at_length(text, lang, limit)), limit


@pytest.mark.parametrize(
    ("lang", "first", "second"),
    [
        ("gu", "આજે બજારમાં ઘણી ભીડ છે.", "અમે કાલે સવારે ફરી ત્યાં જઈશું."),
        ("mr", "आज बाजारात खूप गर्दी आहे.", "आम्ही उद्या सकाळी परत तिथे जाऊ."),
        ("en", "The shop shuts at nine p m.", "We can go there in the morning."),
        ("en", "I asked and she said no.", "We can go there in the morning."),
        ("fr", "Le marché est très animé.", "Nous y retournerons demain matin."),
    ],
)
def test_a_short_last_word_is_not_taken_for_an_initial(lang, first, second):
    assert split_at_length(f"{first} {second}", lang, 42) == [first, second]


def test_a_one_word_sentence_does_not_become_a_first_piece():
    text = "Yes. The last bus waited for a woman with two baskets, and then it left town."

    assert split_at_length(text, "en", 60)[0].endswith("baskets,")


def test_a_tag_longer_than_the_limit_stays_whole():
    assert "[clears throat]" in split_at_length("so [clears throat] now", "en", 5)


def test_blank_text_has_no_pieces():
    assert split_text(" \n", "en", 20) == split_text("", "en", 0) == []


def test_the_limit_is_the_longest_text_expected_to_fit():
    limit = character_limit("ta", 20)

    assert expected_frames("x" * limit, "ta") <= 250 < expected_frames("x" * (limit + 1), "ta")


FRAGMENTS = [*' \n.,;।!?"()', "  ", "word", "Dr.", "K.", "[laughs]", "12.5", "क्षि", "ಸ್ತ್ರೀ", "two"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=120).map("".join)


@given(TEXTS, st.sampled_from(LANGS), st.integers(1, 80))
def test_splitting_loses_nothing(text, lang, limit):
    pieces = split_at_length(text, lang, limit)

    assert squeezed("".join(pieces)) == squeezed(text)
    assert all(piece and piece == piece.strip() for piece in pieces)


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=120).map("".join), st.integers(12, 80))
def test_pieces_keep_the_limit_and_whole_tags_and_syllables(text, limit):
    pieces = split_at_length(text, "kn", limit)

    assert all(len(piece) <= limit for piece in pieces)
    for unit in ("[laughs]", "क्षि", "ಸ್ತ್ರೀ"):
        assert sum(piece.count(unit) for piece in pieces) == text.count(unit)
