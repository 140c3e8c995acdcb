import contextlib
import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import sigverify as sv
from sigverify.cli import main
from sigverify.pipeline import enrollment
from sigverify.verifier import pipeline_of

ROOT = Path(__file__).parent.parent
FIXTURES = Path(__file__).parent / "fixtures"


@contextlib.contextmanager
def fails(kind, code, words=None):
    with pytest.raises(kind, match=words) as caught:
        yield caught
    assert caught.value.code == code


def codes(outcome):
    return [reason.code for reason in outcome.reasons]


def warning_codes(sample_or_template):
    return [warning.code for warning in sample_or_template.warnings]


def bare(sample, **changes):
    """Position and time alone."""
    return sample.replace(**{"pressure": None, "azimuth": None, "altitude": None} | changes)


def enroll_unguarded(verifier, samples):
    """A template from real samples that the enrolment guards might refuse."""
    pipeline = pipeline_of(verifier)
    return enrollment.enroll_unguarded(pipeline, list(map(pipeline.preprocess, samples)))


def with_pen_calibrations(bundle, change):
    """A verifier whose fused pen calibrations are what `change` makes of the bundle's list."""
    tables = bundle.manifest.models["online"].tables
    fused = tables["fused"].model_copy(update={"calibrations": change(tables["fused"].calibrations)})
    return sv.Verifier(bundle.changed("online", tables=tables | {"fused": fused}))


def with_thresholds(verifier, *, accept, reject, visit_bonus):
    """A verifier with these thresholds for every pen comparison, whatever the rate and the references."""

    def changed(calibration):
        curves = {"accept": accept, "reject": reject}
        return calibration.model_copy(update={name: [(0.001, at), (0.2, at)] for name, at in curves.items()})

    bundle = verifier.bundle.changed("online", visit_bonus=visit_bonus, settings={"weakness": 0, "brevity": 0})
    return with_pen_calibrations(bundle, lambda calibrations: list(map(changed, calibrations)))


def process(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "sigverify", *map(str, arguments)], capture_output=True, text=True, **options
    )


def command(*arguments, cwd=".", check=False):
    """As `process`, but in this one, which saves seconds of importing each time."""
    words, status = ["sigverify", *map(str, arguments)], 0
    printed = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(cwd):
        for name, value in zip(("argv", "stdout", "stderr"), (words, *printed), strict=True):
            patch.setattr(sys, name, value)
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    done = subprocess.CompletedProcess(words, status, *(stream.buffer.getvalue().decode() for stream in printed))
    assert not (check and status), done.stderr
    return done


def at_once(action, cases):
    """Run each case in its own thread, all starting together."""
    gate = threading.Barrier(len(cases))
    with ThreadPoolExecutor(len(cases) or 1) as pool:
        return list(pool.map(lambda case: (gate.wait(), action(case))[1], cases))


def assert_error(done, code, words=""):
    assert done.returncode == 2
    assert f"Error ({code})" in done.stderr
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def svc_text(sample):
    """A synthetic sample as an SVC2004 Task 2 file."""
    ink = sample.select(sample.stroke >= 0)
    button = np.diff(ink.stroke, prepend=-1) == 0
    azimuth, altitude = (np.degrees(ink.azimuth) + 90) * 10, np.degrees(ink.altitude) * 10
    rows = np.rint(np.column_stack([ink.x, -ink.y, ink.t * 1000, button, azimuth, altitude, ink.pressure * 1023]))
    return f"{len(rows)}\n" + "".join(" ".join(str(int(value)) for value in row) + "\n" for row in rows)


def write_person(folder, sittings, forgeries=()):
    """One writer's folder of a user's own corpus."""
    parts = {f"genuine/day{number}": sitting for number, sitting in enumerate(sittings, 1)} | {"forged": forgeries}
    for name, samples in parts.items():
        (folder / name).mkdir(parents=True)
        write_signatures(folder / name, dict(enumerate(samples, 1)))


def write_signatures(folder, samples):
    paths = [folder / f"{name}.json" for name in samples]
    for path, sample in zip(paths, samples.values(), strict=True):
        path.write_text(sv.dumps(sample))
    return paths
