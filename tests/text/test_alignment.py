import json
import random
from functools import partial
from itertools import accumulate
from pathlib import Path

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from maya_batch.text.alignment import Alignment
from maya_batch.text.normalise import normalise

DATA = Path(__file__).parents[1] / "data" / "text"
CASES = [
    json.loads(line)
    for name in ("normalise_cases.jsonl", "running_text_cases.jsonl")
    for line in (DATA / name).read_bytes().splitlines()
]
ENGLISH = partial(normalise, lang="en")


def halves(typed, spoken=None, read=ENGLISH):
    """For each space in the spoken text at which both can be cut: what comes before it in each."""
    spoken = spoken or read(typed)
    alignment = Alignment(typed, spoken, read)
    offsets = {m.start(): alignment.typed_offset(m.start()) for m in regex.finditer(" ", spoken)}
    return {spoken[:cut]: typed[:at].strip() for cut, at in offsets.items() if at is not None}


def letters(text):
    return regex.sub(r"[^\p{L}\p{M}]", "", text).casefold()


def test_a_cut_never_falls_inside_what_was_spelt_out():
    assert halves('"Dr. Rao" paid ₹250 today.') == {
        "doctor": '"Dr.',
        "doctor Rao": '"Dr. Rao"',
        "doctor Rao paid": '"Dr. Rao" paid',
        "doctor Rao paid two hundred fifty rupees": '"Dr. Rao" paid ₹250',
    }


def test_a_cut_never_falls_inside_words_that_changed_places():
    assert list(halves("Lend Rs 3 crore now").values()) == ["Lend", "Lend Rs 3 crore"]


def test_a_number_stays_with_the_words_that_decide_its_reading():
    assert list(halves("Your OTP is 4821 today").values()) == ["Your", "Your OTP is 4821"]


def test_a_text_of_nothing_but_numbers_is_matched():
    assert list(halves("12, 345, 12, 9").values()) == ["12,", "12, 345,", "12, 345, 12,"]


def test_marks_that_are_not_said_stay_on_their_own_line():
    found = halves("It rained — 🙂\n* Bring a coat")
    assert found[ENGLISH("It rained — 🙂")] == "It rained — 🙂"


def test_a_cut_inside_a_word_that_is_said_as_typed_is_matched():
    typed = "Pay 5 now—“never” Donaudampfschiff"
    spoken = ENGLISH(typed)
    alignment = Alignment(typed, spoken, ENGLISH)
    assert alignment.typed_part(0, spoken.index("—") + 1) == "Pay 5 now—"
    assert alignment.typed_part(spoken.index("schiff"), len(spoken)) == "schiff"


def test_a_users_spoken_form_is_trusted_at_shared_pauses_and_far_from_a_change():
    typed = "He owed Rs 3 lakh crore. Then he went back to the old house by the sea."
    spoken = typed.replace("Rs 3 lakh crore", "three lakh crore rupees")
    found = halves(typed, spoken, read=None)
    assert found["He owed three lakh crore rupees."] == "He owed Rs 3 lakh crore."
    assert found[spoken.removesuffix(" the sea.")] == typed.removesuffix(" the sea.")
    assert all("rupees" in said for said, written in found.items() if "Rs" in written)


def test_texts_with_nothing_in_common_have_no_cut():
    assert halves("namaste dost. kaise ho?", "नमस्ते दोस्त। कैसे हो?", read=None) == {}


@pytest.mark.parametrize("lang", sorted({case["lang"] for case in CASES}))
def test_the_sentences_of_a_long_text_are_each_matched_with_their_own(lang):
    read = partial(normalise, lang=lang)
    texts = [case["text"].strip() for case in CASES if case["lang"] == lang]
    texts = [
        text for text in texts if regex.search(r"\p{L}\p{M}*[.?।]$", text) and "\n" not in text
    ]
    random.Random(0).shuffle(texts)
    typed = " ".join(texts)
    spoken = read(typed)
    for said, written in halves(typed, read=read).items():
        sides = [(written, said), (typed[len(written) :], spoken[len(said) :])]
        # a number may need a word from beyond the cut, but then the other side does not
        assert any(letters(read(part)) == letters(reading) for part, reading in sides)
    ends = set(accumulate(texts[:-1], lambda before, text: f"{before} {text}"))
    assert len(ends & set(halves(typed, read=read).values())) >= 0.9 * len(ends)


WORDS = st.lists(st.sampled_from(["a", "b", "5", "Rs", "five", "&", "—", ".", "(", "क़", "\n"]))


@given(WORDS, WORDS, st.booleans())
def test_any_two_texts_give_offsets_in_order(typed, spoken, with_reader):
    typed, spoken = " ".join(typed), " ".join(spoken)
    alignment = Alignment(typed, spoken, ENGLISH if with_reader else None)
    offsets = [alignment.typed_offset(cut) for cut in range(len(spoken) + 1)]
    found = [offset for offset in offsets if offset is not None]
    assert found == sorted(found) and found[0] == 0 and found[-1] <= len(typed)
