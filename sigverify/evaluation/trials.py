"""The table of scored trials, and the score file that stores it."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from sigverify.core.errors import EvaluationError
from sigverify.core.result import Decision
from sigverify.formats.sheets import inert

Trials: TypeAlias = pd.DataFrame
"""A row for each trial, with the score file's columns. A refused probe scores minus infinity."""

LABELS = ("genuine", "skilled", "random")
DECISIONS = pd.CategoricalDtype([decision.value for decision in Decision])
FACTS = ("corpus", "writer", "fold", "draw", "label", "file", "sitting", "device", "forgery", "reference", "enrolled")
IDENTIFICATION_FACTS = (*FACTS, "task", "author", "gallery", "gallery_accepts")
AFTER_VISIT = "decision after visit"
"""How the visit ended that began with the trial's probe."""
_INTEGERS = ("fold", "draw", "gallery")
_BOOLEANS = ("enrolled", "gallery_accepts")


def columns_for(systems: Sequence[str], facts: Sequence[str] = FACTS, *, visits: bool = False) -> list[str]:
    """The first system is the one under test, and its columns are plain `score` and `decision`."""
    compared = [f"{result} of {name}" for name in systems[1:] for result in ("score", "decision")]
    return [*facts, "score", "decision", *compared, *([AFTER_VISIT] if visits else [])]


def _typed(column: pd.Series) -> pd.Series:
    if column.name.startswith("score"):
        return column.astype(float).fillna(-math.inf)
    if column.name.startswith("decision"):
        return column.astype("category").cat.set_categories(DECISIONS.categories)
    if column.name in _INTEGERS:
        return column.astype("int32")
    if column.name in _BOOLEANS:
        return column.astype(bool)
    names = column.astype("category")
    return names.cat.set_categories(sorted(names.unique()))


def trial_table(rows: Trials | Iterable[Sequence[Any]], columns: Sequence[str]) -> Trials:
    """Gives each column its type. Names repeat in thousands of trials, so they are categorical."""
    table = pd.DataFrame(rows, columns=columns)
    return pd.DataFrame({name: _typed(column) for name, column in table.items()})


def of_system(trials: Trials, name: str) -> Trials:
    """The same trials, with a compared system's results as `score` and `decision`."""
    return trials.assign(score=trials[f"score of {name}"], decision=trials[f"decision of {name}"])


def grouped(trials: Trials, by: str | list[str]) -> Any:
    """The groups that occur, in order of their first trial."""
    return trials.groupby(by, observed=True, sort=False)


def by_corpus(trials: Trials) -> dict[str, Trials]:
    """Each task of an identification run stands as a corpus of its own, named `CORPUS: TASK`."""
    keys = ["corpus", "task"] if "task" in trials else ["corpus"]
    return {": ".join(key): group for key, group in grouped(trials, keys)}


def scores_csv(trials: Trials) -> bytes:
    """A refused probe has an empty score, and no name can run as a spreadsheet formula."""
    cells = {name: column.cat.rename_categories(inert) for name, column in trials.select_dtypes("category").items()}
    cells |= {name: column.mask(column == -math.inf) for name, column in trials.select_dtypes(float).items()}
    return str(trials.assign(**cells).to_csv(index=False, lineterminator="\r\n")).encode(errors="backslashreplace")


def _is_valid(column: str, cell: str) -> bool:
    if column.startswith("score"):
        return float(cell or 0) < math.inf
    if column.startswith("decision"):
        return cell in ("", "accept", "review", "reject")
    if column in _INTEGERS:
        return 0 <= int(cell) < 2**31
    return column != "label" or cell in LABELS


def _check_lines(path: Path, columns: list[str]) -> None:
    """pandas fills short rows without a word, and cannot name the line of a bad cell."""
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        reader = csv.reader(file)
        try:
            rows = (len(row) == len(columns) and all(map(_is_valid, columns, row)) for row in reader if any(row))
            intact = next(reader, None) == columns and all(rows)
        except (csv.Error, ValueError):
            intact = False
    if not intact:
        raise EvaluationError("damaged", f"{path}, line {reader.line_num}: this is not as the run wrote it.")


def read_scores(path: Path, columns: list[str]) -> Trials:
    """Also reads a score file that a spreadsheet has saved again."""
    _check_lines(path, columns)
    names = [name for name in columns if not name.startswith("score")]
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(names, object),
        # pandas' own parser can be off in the last digit.
        converters={name: lambda cell: float(cell or "nan") for name in columns if name not in names},
        na_values={name: [""] for name in names if name.startswith(("decision", "label"))},
        keep_default_na=False,
        encoding_errors="replace",
    ).dropna(subset="label", ignore_index=True)
    for name in names:
        cells = table[name].astype("category").map(lambda cell: cell.removeprefix("'"), na_action="ignore")
        table[name] = cells.str.lower() == "true" if name in _BOOLEANS else cells
    return trial_table(table, columns)
