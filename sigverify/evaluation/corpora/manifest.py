"""A user's own corpus as a CSV file with a row for each signature."""

import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from sigverify.core.errors import EvaluationError
from sigverify.evaluation.corpora.entries import Listing, Place, legible, natural, sitting_for
from sigverify.evaluation.sheets import Row, plain, rows_of

FILE_NAME = "manifest.csv"
_REQUIRED = {
    "writer": "(writer|signer|subject|user|customer|person)(id)?",
    "path": "(file)?path|file(name)?",
    "label": "label|class",
}
_OPTIONAL = {
    "sitting": "(sitting|session)(id|date)?",
    "device": "device|pad",
    "forgery": "(kind|type)(offorgery)?|forgery(kind|type)?",
}
_GENUINE = re.compile("g|genuine|original|real|authentic")
_FORGED = re.compile("f|fake|forged|(skilled|random)?(forgery)?")
_SHORT_DATE = re.compile(r"(\d{1,2})[./-](\d{1,2})[./-](\d{2}|\d{4})", re.ASCII)


def _dates_in_order(names: list[str], first_is_day: bool) -> list[str] | None:
    def day_of(name: str) -> date:
        first, second, year = map(int, re.findall(r"\d+", name))
        return date(year + 2000 * (year < 100), *((second, first) if first_is_day else (first, second)))

    with contextlib.suppress(ValueError):
        return sorted(names, key=day_of)
    return None


def _in_time_order(own: list[Row], everyones: list[str]) -> list[str]:
    """One writer's sittings: by date or number if they have those, and otherwise as they first appear."""
    names = list(dict.fromkeys(row.get("sitting").casefold() for row in own))
    if len(names) > 1 and "" in names:
        blank = next(row for row in own if not row.get("sitting"))
        raise EvaluationError("bad_sheet", f"{blank}: the sitting is missing, though this writer has others.")
    if len(names) > 1 and all(map(_SHORT_DATE.fullmatch, names)):
        ways = [way for way in (True, False) if _dates_in_order(everyones, way)]
        orders = {tuple(_dates_in_order(names, way) or ()) for way in ways}
        if len(orders) != 1:
            raise EvaluationError(
                "bad_sheet",
                f"{own[0]}: this writer's dates could be day first or month first. Write them as 2026-03-02.",
            )
        return list(*orders)
    numbered = len({re.sub(r"\d+", "0", name) for name in names}) == 1
    return sorted(names, key=natural) if numbered else names


def _is_genuine(row: Row) -> bool:
    label = plain(row.need("label"))
    if not (_GENUINE.fullmatch(label) or (label and _FORGED.fullmatch(label))):
        raise EvaluationError("bad_sheet", f"{row}: the label is {row.get('label')[:30]!r}. Write genuine or forged.")
    return bool(_GENUINE.fullmatch(label))


def listings_in(sheet: Path) -> Iterator[tuple[Listing, Path]]:
    corpus = legible(sheet.resolve().parent.name if sheet.name.lower() == FILE_NAME else sheet.stem)
    rows, by_writer = rows_of(sheet, _REQUIRED, _OPTIONAL), defaultdict(list)
    for row in rows:
        by_writer[" ".join(unicodedata.normalize("NFKC", row.need("writer")).casefold().split())].append(row)
    dates = [name for name in {row.get("sitting") for row in rows} if _SHORT_DATE.fullmatch(name)]
    spellings: dict[str, str] = {}
    for own in by_writer.values():
        sittings = _in_time_order(list(filter(_is_genuine, own)), dates)
        for order, row in enumerate(own):
            sitting, device, kind = (
                spellings.setdefault(row.get(name).casefold(), row.get(name)) for name in _OPTIONAL
            )
            if _is_genuine(row):
                number, kind = sittings.index(sitting.casefold()), ""
            else:
                number, sitting = sitting_for(f"{kind} {row.get('label')}"), ""
            place = Place(corpus, own[0].get("writer"), number, (order,))
            yield (
                Listing(row.need("path").replace("\\", "/"), place, sitting, device, kind, listed=True),
                row.path("path"),
            )
