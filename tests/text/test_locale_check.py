import pytest

from maya_batch.text.locale_check import depends_on_locale


@pytest.mark.parametrize(
    "text",
    ["Some 3,500,000 voted.", "It cost $250,000.", "$2500000", "1 500 000 fans", "Due 03/04/2025."],
)
def test_a_large_number_or_an_open_date_depends_on_the_locale(text):
    assert depends_on_locale(text)


@pytest.mark.parametrize(
    "text",
    [
        "No number here.",
        "Some 35,00,000 voted, and 99,000 did not.",
        "It cost ₹250,000.",
        "It cost 250,000 rupees.",
        "Use OTP 705318.",
        "Due 25/04/2025.",
        "Due 04/04/2025 or 2025-03-04.",
        "Get version 3.11.12 and 1/2 a cup.",
    ],
)
def test_other_texts_do_not(text):
    assert not depends_on_locale(text)
