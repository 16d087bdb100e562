"""The headings that a layout gives for another program's log, and the columns that bear them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from granaryd.daemon.files.header import Heading
from granaryd.daemon.files.table import column_key, name_in

ForeignHeadings = Mapping[str, str]  # by our name for the column

NTH = re.compile(r"(.*?) ?#([1-9]\d{0,5})")


def spellings(heading: Heading) -> list[str]:
    """In a header of two rows a column goes by both its headings, or by either."""
    text, above, group = map(name_in, heading)
    both = f"{group} {text}" if group and text else ""
    return list(filter(None, dict.fromkeys((both, text, above)))) or [""]


def find_foreign(foreign: ForeignHeadings, headings: Sequence[Heading]) -> dict[str, list[int]]:
    """For each name, the columns that its heading could mean."""
    as_spelt: dict[str, list[int]] = defaultdict(list)
    by_key: dict[str, list[int]] = defaultdict(list)
    for index, heading in enumerate(headings if foreign else ()):
        for text in (texts := spellings(heading)):
            as_spelt[text].append(index)
        for key in set(map(_key, texts)):
            by_key[key].append(index)

    def bearing(text: str) -> list[int]:
        return as_spelt.get(text) or by_key.get(_key(text), [])

    def meant_by(text: str) -> list[int]:
        if not bearing(text) and (nth := NTH.fullmatch(text)):
            return bearing(nth[1])[int(nth[2]) - 1 : int(nth[2])]
        return bearing(text)

    return {name: meant_by(text) for name, text in foreign.items()}


def _key(text: str) -> str:
    return column_key(text.replace("/", " "))
