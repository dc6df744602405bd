import pytest

from maya_batch.text.languages import LANGS
from maya_batch.text.lexicon import lexicon


@pytest.mark.parametrize("lang", LANGS)
def test_a_word_file_is_complete(lang):
    words = lexicon(lang)

    assert (len(words.letters), len(set(words.months))) == (26, 12)
    assert len(words.day_parts) == (0 if lang == "en" else 4)
    assert words.signs.keys() >= lexicon("en").signs.keys() - {"^2", "^3"}
    assert words.currencies.keys() == set(words.currency_signs.values())
    assert words.units.keys() | words.spelt_units >= set(words.unit_spellings.values())
