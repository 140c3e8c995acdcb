"""A whole verification of a scan, beside an untrained ResNet-18 with local matching in eager torch. Linux only."""

import os

os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import contextlib
import functools
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from cheque_pages import Cheques, bitonal, in_colour
from common import best_seconds, data_folder, print_machine, print_table, unguarded_template
from verification import MEASURED

import sigverify as sv
from sigverify.training.offline.network import new_network

FILES = {
    "cedar.zip": "cedar/original_{}_{}.jpg",
    "bhsig260.zip": "bhsig260/BHSig260-Hindi/BHSig260-Hindi/{0}/H-S-{0}-G-{1:02}.tif",
}


class Case(NamedTuple):
    template: sv.Template
    stored: bytes
    baseline_cells: torch.Tensor
    probe: sv.Scan


class Baseline:
    """Its first layer takes one colour and not three, and its cleaning is minimal. Both are to its advantage."""

    def __init__(self):
        self.network = new_network(0).eval()
        places = torch.cartesian_prod(torch.arange(16), torch.arange(32))
        self.too_far = 9.0 * ((places[:, None] - places).abs().amax(2) > 3)

    @torch.inference_mode()
    def cells(self, scan):
        ink = float(np.median(scan.pixels[::4, ::4])) - scan.pixels.astype(np.float32)
        ink[ink < 0.2 * ink.max()] = 0
        x, y, width, height = cv2.boundingRect((ink > 0).view(np.uint8))
        picture = cv2.resize(ink[y : y + height, x : x + width] / ink.max(), (256, 128), interpolation=cv2.INTER_AREA)
        network = self.network
        edges = torch.max_pool2d(network.bn1(network.conv1(torch.from_numpy(picture)[None, None])).relu(), 3, 2, 1)
        return torch.nn.functional.normalize(network.layer2(network.layer1(edges))[0].flatten(1), dim=0)

    @torch.inference_mode()
    def verify(self, references, scan):
        likeness = self.cells(scan).T @ references - self.too_far
        return float(likeness.amax(1).mean() + likeness.amax(2).mean())


def peak_megabytes(folder, *words, **environment):
    command, environment = [sys.executable, "-c", MEASURED, *words], os.environ | environment
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode in (0, 1, 3) or "--batch" in words, done.stderr
    return int(done.stdout.split()[-1]) * 1024 // 10**6


def time_cheques(data, verifier, cases, folder):
    cheques, rng = Cheques(data), np.random.default_rng(0)
    pages = [cheques.filled_in(case.probe, design, rng)[0] for design, case in enumerate(cases)]
    files = {capture.__name__: [capture(page)[0] for page in pages] for capture in (in_colour, bitonal)}

    def decide(files):
        for case, file in zip(cases, files, strict=True):
            with contextlib.suppress(sv.QualityError):
                verifier.verify(case.template, sv.read(file))

    seconds = best_seconds({name: functools.partial(decide, files[name]) for name in files}, rounds=2)
    print_table(
        "A cheque, from file to decision", ["", "ms"], [[name, 1e3 * seconds[name] / len(cases)] for name in files]
    )
    for number, (case, file) in enumerate(zip(cases, files["in_colour"], strict=True)):
        (folder / f"{number}.template").write_bytes(case.stored)
        (folder / f"{number}.jpg").write_bytes(file)
    for count in (len(cases), 10 * len(cases)):
        rows = [f"{row % len(cases)}.template,{row % len(cases)}.jpg" for row in range(count)]
        (folder / "day.csv").write_text("\n".join(["template,sample", *rows]))
        peak = peak_megabytes(folder, "verify", "--batch", "day.csv", "-j", "1")
        print(f"A batch of {count} cheques: a peak of {peak} MB")


if __name__ == "__main__":
    data, verifier, baseline, cases = data_folder(__doc__), sv.Verifier(), Baseline(), []
    torch.set_num_threads(1)
    print_machine("onnxruntime", "torch", "opencv-python-headless")
    for name, pattern in FILES.items():
        with zipfile.ZipFile(data / name) as archive:
            for writer in range(1, 11):
                files = [archive.read(pattern.format(writer, number)) for number in range(1, 7)]
                *references, probe = map(sv.read, files)
                template = unguarded_template(verifier, references)
                cells = torch.stack(list(map(baseline.cells, references)))
                cases.append(Case(template, template.to_bytes(), cells, probe))
    seconds = best_seconds(
        {
            "The untrained network": lambda: [baseline.verify(case.baseline_cells, case.probe) for case in cases],
            "verify": lambda: [verifier.verify(case.template, case.probe) for case in cases],
            "from_bytes and verify": lambda: [
                verifier.verify(sv.Template.from_bytes(case.stored), case.probe) for case in cases
            ],
        }
    )
    baseline_seconds = seconds["The untrained network"]
    rows = [[name, 1e3 * elapsed / len(cases), elapsed / baseline_seconds] for name, elapsed in seconds.items()]
    print_table("One core, five references, cleaning included", ["", "ms", "Share of the baseline's time"], rows)
    print(f"\nA stored template takes {np.median([len(case.stored) for case in cases]) / 1000:.0f} kB (median).")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "template").write_bytes(cases[-1].stored)
        Path(folder, "probe").write_bytes(files[-1])
        for run in ("first", "later"):
            peak = peak_megabytes(folder, "verify", "template", "probe", NUMBA_CACHE_DIR=folder)
            print(f"sigverify verify, {run} run: a peak of {peak} MB")
        time_cheques(data, verifier, cases, Path(folder))
