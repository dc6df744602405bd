import pytest

from maya_batch.text.normalise import normalise
from maya_batch.text.unspoken import unspoken


@pytest.mark.parametrize(
    ("lang", "text", "items"),
    [
        ("en", "[laughs] “Well” (he said) — 5 men, 3 of 2 cats… the 22nd at 7 pm!", []),
        ("en", "• **5 kg** at 20°C & 4% for $3", []),
        ("en", "See ¶ and ¶, a → b, N/A, α", ["¶", "¶", "→", "/", "α"]),
        ("en", "Acme™ ♥ 👨‍👩‍👧 ©", ["™", "♥", "👨‍👩‍👧", "©"]),
        ("en", "5 furl, 3 xq, 3xq and 12 kGy", ["furl", "xq", "xq", "kGy"]),
        ("en-US", "a | b and 4 µGy", ["µGy", "|"]),
        ("hi", "वह आया | 3 xq और 5 din", ["xq"]),
        ("fr", "Il a 5 ans, 3 kg et 20 % ©", ["kg", "%", "©"]),
        ("el", "Η θάλασσα", []),
    ],
)
def test_what_is_left_unspoken_is_listed(lang, text, items):
    assert unspoken(text, normalise(text, lang), lang) == items


def test_with_normalising_off_every_sign_and_unit_is_listed():
    text = "The 2nd bag: 5 kg for $3 ♥"

    assert unspoken(text, text, "en") == ["kg", "$", "♥"]
