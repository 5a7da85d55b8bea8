"""What the names of the competition's files say: which sky, which set, or that they hold labels."""

import re

from darkworlds_cli.formats.sources import stem

_SKY = re.compile(r"(training|test)_(sky.+)", re.IGNORECASE)
_LABEL_SETS = {"training_halos": "training", "test_halocounts": "test"}


def sky_id(name: str) -> str:
    """Training_Sky7.csv holds Sky7. Any other file's sky has the file's name."""
    printable = stem(name).encode(errors="backslashreplace").decode()
    return "Sky" + match[2][3:] if (match := _SKY.fullmatch(printable)) else printable


def set_of(name: str) -> str | None:
    """The competition's set, training or test, if the file's name shows it."""
    match = _SKY.fullmatch(stem(name))
    return match[1].lower() if match else _LABEL_SETS.get(stem(name).lower())


def are_of_different_sets(name: str, other: str) -> bool:
    """The two sets number their skies alike, so their files must never be mixed."""
    return {set_of(name), set_of(other)} == {"training", "test"}


def is_labels(name: str) -> bool:
    return stem(name).lower() in _LABEL_SETS
