import random

import pytest

from maya_batch.text.languages import ENGLISH_LOCALES, LANGS, fits_script
from maya_batch.text.lexicon import lexicon
from maya_batch.text.number_words import cardinal


def numbers():
    draw = random.Random(0)
    rounded = {count * 10**power for count in range(100) for power in range(2, 14)}
    scattered = {draw.randrange(10 ** draw.randint(4, 14)) for _ in range(1500)}
    return sorted({*range(2100), *rounded, *(number + 1 for number in rounded), *scattered})


@pytest.mark.parametrize("lang", LANGS + ENGLISH_LOCALES)
def test_no_two_numbers_share_a_reading(lang):
    seen = {}
    for number in numbers():
        spoken = cardinal(number, lexicon(lang))

        assert seen.setdefault(spoken, number) == number, spoken
        assert fits_script(spoken, lang)
        assert "\u200c" not in spoken


@pytest.mark.parametrize(
    ("lang", "number", "spoken"),
    [
        ("as", 71_000, "একসত্তৰ হাজাৰ"),
        ("as", 30, "ত্ৰিশ"),
        ("en", 101, "one hundred one"),
        ("hi", 600, "छह सौ"),
        ("kn", 83_083, "ಎಂಬತ್ತಮೂರು ಸಾವಿರದ ಎಂಬತ್ತಮೂರು"),
        ("kn", 100_000, "ಒಂದು ಲಕ್ಷ"),
        ("mr", 1000, "एक हजार"),
        ("or", 0, "ଶୂନ୍ୟ"),
        ("pa", 73, "ਤਿਹੱਤਰ"),
        ("ta", 81, "எண்பத்து ஒன்று"),
    ],
)
def test_the_librarys_slips_are_mended(lang, number, spoken):
    assert cardinal(number, lexicon(lang)) == spoken
