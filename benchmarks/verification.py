"""Time and memory of whole verifications of real SVC2004 Task 2 signatures. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import best_seconds, data_folder, print_machine, print_table, task2_writers
from dtaidistance import dtw, dtw_ndim

import sigverify as sv
from sigverify.online.preprocessing import prepare
from sigverify.online.replay import sketch_of
from sigverify.online.time_functions import PATH_CHANNELS, time_functions

# A child's own peak. What `wait4` reports starts from the size of the parent.
MEASURED = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
from sigverify.cli import main
main()
"""


def peer_input(sample):
    channels = time_functions(prepare(sample).frames, 0.0)[:, :PATH_CHANNELS].astype(np.float64)
    return channels, [np.ascontiguousarray(column) for column in channels.T]


def peer_distances(references, probe):
    """Only the distances: reading, preprocessing and deciding are not charged to the peer."""
    for channels, columns in references:
        dtw_ndim.distance_fast(channels, probe[0], use_pruning=False)
        for a, b in zip(columns, probe[1], strict=True):
            dtw.distance_fast(a, b, use_pruning=False)


def time_verifications(writers):
    verifier, alone, cases = sv.Verifier(), sv.Verifier(matcher="dtw"), []
    fillers = [sketch_of(prepare(each)) for writer in writers for each in writer.genuines[5:10]]
    for writer in writers:
        template, references = verifier.enroll(writer.genuines[:5]), [peer_input(each) for each in writer.genuines[:5]]
        # The writer's own come first, since those are the hardest to tell from a copy.
        own = [sketch_of(prepare(each)) for each in (*writer.genuines[11:], *writer.forgeries[1:])]
        full = replace(template, remembered=tuple((own + fillers)[:200]))
        for probe in (writer.genuines[10], writer.forgeries[0]):
            cases.append((template, full, template.to_bytes(), probe, references, peer_input(probe)))

    def verify_all(_=None):
        for template, _, _, probe, *_ in cases:
            verifier.verify(template, probe)

    seconds = best_seconds(
        {
            "dtaidistance: 13 distances to 5 references": lambda: [peer_distances(*case[4:]) for case in cases],
            "verify": verify_all,
            "verify, DTW matcher alone": lambda: [alone.verify(case[0], case[3]) for case in cases],
            "verify, 200 remembered": lambda: [verifier.verify(case[1], case[3]) for case in cases],
            "from_bytes and verify": lambda: [
                verifier.verify(sv.Template.from_bytes(case[2]), case[3]) for case in cases
            ],
            "verify, with no cache": lambda: [verifier.verify(sv.Template(c[0].references), c[3]) for c in cases],
            "enroll": lambda: [verifier.enroll(each.sample for each in case[0].references) for case in cases],
        },
        rounds=2,
    )
    peer = next(iter(seconds.values()))
    rows = [[name, 1e3 * each / len(cases), f"{each / peer:.3f}"] for name, each in seconds.items()]
    print_table(f"One core, {len(cases)} probes, half of them forged", ["", "ms", "Share of the peer's time"], rows)
    print(f"\nA stored template takes {np.median([len(case[2]) for case in cases]) / 1000:.0f} kB (median).")

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        seconds = best_seconds(
            {1: lambda: list(one.map(verify_all, range(2))), 2: lambda: list(two.map(verify_all, range(2)))}
        )
    rows = [[threads, round(2 * len(cases) / each), seconds[1] / each] for threads, each in seconds.items()]
    print_table("Threads sharing one verifier", ["Threads", "Verifications a second", "Times one thread"], rows)


def time_command_line(data):
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(data / "svc2004.zip") as archive:
        files = [archive.extract(f"svc2004/Task2/U1S{attempt}.TXT", folder) for attempt in range(1, 7)]
        template = str(Path(folder, "u1.template"))
        enroll, verify = ["enroll", "--force", "-o", template, *files[:5]], ["verify", template, files[5]]
        rows = []
        for name, arguments, cache in (
            ("enroll, first run", enroll, "a"),
            ("enroll, later", enroll, "a"),
            ("verify, first run", verify, "b"),
            ("verify, later", verify, "b"),
        ):
            environment, start = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, cache))}, time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-c", MEASURED, *arguments],
                env=environment,
                capture_output=True,
                text=True,
                check=True,
            )
            peak = int(done.stdout.split()[-1]) * 1024 // 10**6
            rows.append([name, time.perf_counter() - start, peak, "yes" if "Compiling" in done.stderr else "no"])
    print_table("The command line", ["", "Seconds", "Peak MB", "Says it compiles"], rows)


if __name__ == "__main__":
    data = data_folder(__doc__)
    print_machine("numba", "onnxruntime", "dtaidistance")
    time_verifications(task2_writers(data))
    time_command_line(data)
