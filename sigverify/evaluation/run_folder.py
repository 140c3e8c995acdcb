"""The folder in which a run keeps its record, its scores and its reports."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from sigverify.core.errors import EvaluationError
from sigverify.core.files import write_atomically
from sigverify.datasets.entries import RUN_RECORD
from sigverify.evaluation.run_record import Evaluation, RunRecord
from sigverify.evaluation.trials import FACTS, IDENTIFICATION_FACTS, Trials, columns_for, read_scores, scores_csv

SCORES = "scores.csv"
JOURNAL = "unfinished.jsonl"
"""For handwriting it holds writer descriptors, which are biometric data, so it must not outlive the run."""
JSON_REPORT = "report.json"
HTML_REPORT = "report.html"


class _Stored(BaseModel):
    run: RunRecord
    trials: int
    """How many the finished run has."""


def _stored_in(folder: Path) -> _Stored:
    try:
        return _Stored.model_validate_json((folder / RUN_RECORD).read_bytes())
    except (OSError, ValidationError):
        raise EvaluationError("no_run", f"{folder} is not the folder of a run of sigverify evaluate.") from None


def check_usable(folder: Path) -> None:
    """Raises if the run could not be kept there, so that no work is wasted."""
    if not folder.parent.is_dir():
        raise EvaluationError("no_folder", f"There is no folder {folder.parent} to keep the run in.")
    others = folder.exists() and (folder.is_file() or any(path.name[0] != "." for path in folder.iterdir()))
    if others and not (folder / RUN_RECORD).exists():
        raise EvaluationError("other_run", f"{folder} holds other files. Name a new folder.")


def begin(folder: Path, record: RunRecord, trials: int) -> None:
    """A folder serves one run only, so that no result is ever replaced by another."""
    check_usable(folder)
    if any(path.exists() and path.stat().st_size for path in (folder / SCORES, folder / JOURNAL)):
        earlier = _stored_in(folder).run
        if changed := [name for name, value in record if getattr(earlier, name) != value and name != "problems"]:
            raise EvaluationError(
                "other_run", f"{folder} is from a run that differs in: {', '.join(changed)}. Name another folder."
            )
    folder.mkdir(mode=0o700, exist_ok=True)
    write_atomically(folder / RUN_RECORD, _Stored(run=record, trials=trials).model_dump_json(indent=2).encode())
    if is_finished(folder):  # A kill may have come between the two steps of `finish`.
        (folder / JOURNAL).unlink(missing_ok=True)


def finish(folder: Path, trials: Trials) -> None:
    write_atomically(folder / SCORES, scores_csv(trials))
    (folder / JOURNAL).unlink(missing_ok=True)


def is_finished(folder: Path) -> bool:
    return (folder / SCORES).exists()


def finished_run(folder: Path) -> Evaluation:
    stored = _stored_in(folder)
    if not is_finished(folder):
        raise EvaluationError("no_run", f"The run in {folder} has not finished. Give its command again.")
    facts = IDENTIFICATION_FACTS if stored.run.identifies else FACTS
    trials = read_scores(folder / SCORES, columns_for(stored.run.system_names, facts, visits=stored.run.visits))
    if len(trials) != stored.trials:
        raise EvaluationError(
            "damaged", f"{folder / SCORES} has {len(trials)} trials, not the {stored.trials} of its run."
        )
    return Evaluation(stored.run, trials)
