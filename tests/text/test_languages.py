import pytest

from maya_batch.text.languages import LANGS, detect_lang, fits_script, parse_lang, parse_locale

SPELLINGS = {
    "hi": ["hi-IN", "Hindi", "hin_Deva", "HI", " hi ", "हिन्दी", "hi-Latn-IN"],
    "ta": ["tam", "தமிழ்"],
    "en": ["en_US", "en_IN.UTF-8", "English (India)", "Indian English"],
    "bn": ["Bangla"],
    "or": ["ory_Orya", "Oriya", "ଓ\u0b5cିଆ"],
    None: ["French", "fr-FR", "", "hi, en", "as is", "hindu"],
}


@pytest.mark.parametrize(("lang", "spellings"), SPELLINGS.items())
def test_a_language_is_known_by_its_other_spellings(lang, spellings):
    assert {spelling: parse_lang(spelling) for spelling in spellings} == dict.fromkeys(
        spellings, lang
    )


LOCALES = {
    "en-US": ["en_US", "en-us", "US English", "English (United States)", "American English"],
    "en-GB": ["en_GB.UTF-8", "en-UK", "English (UK)", "British English", "en-Latn-GB", "en-AU"],
    "en-IN": ["en_IN.UTF-8", "English (India)", "Indian English"],
    None: ["en", "English", "eng_Latn", "en-CA"],
}


@pytest.mark.parametrize(("locale", "spellings"), LOCALES.items())
def test_a_kind_of_english_is_known_by_its_region(locale, spellings):
    assert {parse_locale(spelling) for spelling in spellings} == {locale}
    assert {parse_lang(spelling) for spelling in spellings} == {"en"}


def test_another_languages_region_is_no_kind_of_english():
    assert {parse_locale(spelling) for spelling in ("hi-IN", "es-US", "US")} == {None}


def test_each_code_names_itself():
    assert tuple(map(parse_lang, LANGS)) == LANGS


@pytest.mark.parametrize(
    ("text", "lang", "ambiguous"),
    [
        ("Your parcel arrives today.", "en", True),
        ("The word नमस्ते is a greeting in much of India.", "en", True),
        ("₹500", "en", True),
        ("आपका laptop delivery पर है।", "hi", True),
        ("[clears throat] [laughs softly] [sighs] சரி", "ta", False),
        ("আপনার পার্সেল আজ আসবে।", "bn", False),
        ("আপোনাৰ পাৰ্চেল আজি আহিব।", "as", False),
        ("আজ ভাল দিন।", "bn", True),
        ("ਸਤ ਸ੍ਰੀ ਅਕਾਲ।", "pa", False),
        ("ନମସ୍କାର।", "or", False),
        ("કેમ છો?", "gu", False),
        ("ನಮಸ್ಕಾರ", "kn", False),
        ("നമസ്കാരം", "ml", False),
        ("నమస్కారం", "te", False),
        ("Добрый день", None, False),
    ],
)
def test_the_script_suggests_the_language(text, lang, ambiguous):
    assert detect_lang(text) == (lang, ambiguous)


@pytest.mark.parametrize(
    ("text", "lang", "fits"),
    [
        ("आपका laptop आज आएगा।", "hi", True),
        ("Please bring the laptop and the charger कल", "hi", True),
        ("तुमचे पार्सल आज येईल.", "mr", True),
        ("12,500", "ta", True),
        ("Très bien.", "fr", True),
        ("आपका पार्सल आज आएगा।", "ta", False),
        ("आपका laptop आज आएगा।", "en", False),
        ("Aapka parcel aaj aayega.", "hi", False),
    ],
)
def test_a_text_is_checked_against_its_languages_script(text, lang, fits):
    assert fits_script(text, lang) is fits
