"""A batch's results as a spreadsheet."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from sigverify.formats.sheets import inert

COLUMNS = ("line", "template", "sample", "decision", "score", "reasons", "condition", "bundle_id", "error", "message")
_PLACE_COLUMNS = ("page", "box", "copy_of_line")


def is_replay(result: dict[str, Any]) -> bool:
    return any(reason["code"] == "replay" for reason in result.get("reasons", ()))


def _safe(cells: Sequence[object]) -> list[object]:
    return [inert(cell) if isinstance(cell, str) else cell for cell in cells]


def results_csv(results: Sequence[dict[str, Any]]) -> str:
    """The manifest's other columns come last. One that is named as a result's column gets a prefix."""
    ours, theirs = (*COLUMNS, *_PLACE_COLUMNS), list(results[0]["columns"])
    writer = csv.writer(text := io.StringIO())
    writer.writerow(_safe([*ours, *(f"manifest_{name}" if name.lower() in ours else name for name in theirs)]))
    for result in results:
        error = result.get("error", {})
        cells = result | {
            "reasons": " ".join(reason["code"] for reason in result.get("reasons", ())),
            "error": error.get("code"),
            "message": error.get("message"),
            "box": ",".join(map(str, result.get("box", {}).values())),
        }
        writer.writerow(_safe([*map(cells.get, ours), *result["columns"].values()]))
    return text.getvalue()
