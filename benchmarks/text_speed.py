"""CPU time of the text steps, for ordinary rows and for long rows of awkward input.

Run as `python benchmarks/text_speed.py`.
"""

import random
import time

from maya_batch.text.languages import detect_lang
from maya_batch.text.normalise import normalise
from maya_batch.text.split import split_text

ROWS = 5_000
LONG_ROW_CHARACTERS = 50_000
ORDINARY = {
    "English": "The ferry crossed the river at dawn, and the traders carried {} "
    "baskets up to the market square.",
    "Hindi": "सुबह होते ही नाव नदी के पार पहुँची और व्यापारी अपनी {} "
    "टोकरियाँ उठाकर गाँव के बड़े बाज़ार तक ले गए।",
}
AWKWARD = [
    "word ",
    "12 ",
    "1",
    "1,",
    "a1",
    "A-1",
    "a.",
    "a@",
    "(",
    "[a",
    "<|",
    "₹",
    "क्",
    "Dr. ",
    " ",
]


def cpu_seconds(texts: list[str], lang: str) -> float:
    """The time to detect, normalise and split every one of `texts`."""
    start = time.process_time()
    for text in texts:
        detect_lang(text)
        split_text(normalise(text, lang), lang, piece_seconds=20)
    return time.process_time() - start


def main() -> None:
    numbers = random.Random(0)
    for (name, template), lang in zip(ORDINARY.items(), ("en", "hi"), strict=True):
        cpu_seconds([template.format(1) * 10], lang)  # compiles the rules
        plain = [template.format("").replace("  ", " ")] * ROWS
        numbered = [template.format(numbers.randrange(100_000)) for _ in range(ROWS)]
        for kind, texts in (("no number", plain), ("one number", numbered)):
            print(f"{name}, {kind}: {cpu_seconds(texts, lang) / ROWS * 1e6:.0f} µs a row")
    for unit in AWKWARD:
        text = unit * (LONG_ROW_CHARACTERS // len(unit))
        short, long = cpu_seconds([text], "en"), cpu_seconds([text * 4], "en")
        print(f"{unit!r} repeated: {short:.2f} s, and {long:.2f} s at four times the length")


if __name__ == "__main__":
    main()
