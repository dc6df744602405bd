"""Web and e-mail addresses, and the paths and names of files."""

import re

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.number_words import spell

_TRIGGER = re.compile(r"[.@/\\][A-Za-z0-9/]")
_LABEL = "[A-Za-z0-9][A-Za-z0-9-]{0,62}+"
_HOST = rf"{_LABEL}(?:\.{_LABEL}){{0,8}}"
_DOMAINS = (
    "com|org|net|edu|gov|in|co|io|ai|app|dev|info|biz|me|tv|uk|us|ly|xyz|COM|ORG"
    "|de|fr|ca|au|jp|cn|ru|eu|nl|ch|int|mil|tech|online|blog"
)
_EXTENSIONS = (
    "pdf|docx?|xlsx?|pptx?|txt|csv|jsonl?|xml|html?|jpe?g|png|gif|svg|mp[34]|wav|zip|exe|py|js"
)
_NAME = r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{0,62}[A-Za-z0-9_])?"
_FILE = (
    rf"(?<![\w/\\.-])(?:[A-Z]:(?:\\{_NAME}){{1,32}}\\?|(?<!\S)(?:file://|~)?(?:/{_NAME}){{2,32}}/?"
    rf"|{_NAME}\.(?:{_EXTENSIONS})(?!\w))"
)
_PATH = r"(?::[0-9]{1,5})?(?:[/?](?:[A-Za-z0-9_.~/?#=&%+:@-]{0,2000}[A-Za-z0-9_])|/)?/?"
_ADDRESS = regex.compile(
    rf"(?<![A-Za-z0-9])(?:(?i:https?|ftp)://(?P<address>{_HOST}{_PATH})"
    rf"|(?P<address>[A-Za-z0-9][A-Za-z0-9._+&-]{{0,63}}+@(?![0-9]++(?![A-Za-z])){_HOST}"
    rf"(?:(?=/){_PATH})?"
    rf"|(?:(?i:www)\.{_HOST}|{_HOST}\.(?:{_DOMAINS})(?![A-Za-z0-9])){_PATH}))"
    rf"|(?P<address>{_FILE})"
)
_PART = re.compile(r"[A-Za-z]+|[0-9]+|.")


def say_addresses(text: str, words: Lexicon) -> str:
    """`text` with each address said part by part. Spaces may be doubled."""
    if not _TRIGGER.search(text):
        return text
    return _ADDRESS.sub(lambda match: _address(match["address"], words), text)


def _address(address: str, words: Lexicon) -> str:
    return " " + " ".join(_part(part, words) for part in _PART.findall(address.rstrip("/\\")))


def _part(part: str, words: Lexicon) -> str:
    if part.isdigit():
        return spell(part, words)
    if not part.isalpha():
        return words.address_signs.get(part) or words.signs[part]
    return spell(part, words, " ") if len(part) == 1 or part.lower() == "www" else part
