import contextlib
import functools
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import sigverify as sv
from sigverify.synthesis import SyntheticHand, SyntheticWriter
from sigverify.synthesis.scanning import scanned
from tests.needs import DATA, need, write_summary
from tests.support import ROOT

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # For the workers, which already fill the cores.

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that no worker is left alone with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


def pytest_terminal_summary(terminalreporter):
    write_summary(terminalreporter)


@pytest.fixture(scope="session")
def shared():
    """The folder that holds data/ and samples/."""
    need("real data")
    return DATA.resolve()


@pytest.fixture(scope="session")
def real_files(shared):
    """The pen corpora, unpacked outside the checkout, and again whenever an archive changes."""
    archives = [shared / "data" / name for name in ("svc2004.zip", "sigcomp2009-online.tar.xz", "mobisig.tar.xz")]
    digest = hashlib.sha256(b"".join(archive.read_bytes() for archive in archives)).hexdigest()[:12]
    cache = Path(tempfile.gettempdir()) / f"sigverify-test-data-{os.getuid() if hasattr(os, 'getuid') else 0}-{digest}"
    if not cache.exists():
        staging = Path(tempfile.mkdtemp())
        for archive in archives:
            shutil.unpack_archive(archive, staging)
        with contextlib.suppress(OSError):  # Another worker got there first.
            staging.rename(cache)
        shutil.rmtree(staging, ignore_errors=True)
    return cache


@pytest.fixture(scope="session")
def svc(real_files):
    """The path of an SVC2004 file."""
    return lambda writer, attempt, task=2: real_files / "svc2004" / f"Task{task}" / f"U{writer}S{attempt}.TXT"


@pytest.fixture(scope="session")
def corpora(real_files):
    from sigverify.datasets import load_corpora

    return {corpus.name: corpus for corpus in load_corpora([real_files])}


@pytest.fixture(scope="session")
def tslearn_metrics():
    need("the large test tools")
    from tslearn import metrics

    return metrics


@pytest.fixture(scope="session")
def verifier():
    return sv.Verifier()


@pytest.fixture(scope="session")
def writer():
    return SyntheticWriter(4)


@pytest.fixture(scope="session")
def template(verifier, writer):
    return verifier.enroll(writer.genuines(5))


@pytest.fixture(scope="session")
def real_scan(shared):
    """The bytes of a file in one of the scanned corpora, by its name or its whole path."""
    names = ("cedar", "bhsig260", "sigcomp2009-offline", "tobacco800-sample", "utsig")
    with contextlib.ExitStack() as stack:
        archives = [stack.enter_context(zipfile.ZipFile(shared / "data" / f"{name}.zip")) for name in names]
        files = [(archive, name) for archive in archives for name in archive.namelist()]
        places = {key: (archive, name) for archive, name in files for key in (name, Path(name).name)}
        yield lambda name: places[name][0].read(places[name][1])


@pytest.fixture(scope="session")
def on_paper(writer):
    """The synthetic writer's signatures as scans."""
    return functools.cache(lambda attempt: scanned(writer.genuine(attempt), attempt))


@pytest.fixture(scope="session")
def paper_template(verifier, on_paper):
    return verifier.enroll(map(on_paper, range(5)))


@pytest.fixture(scope="session")
def hand_verifier():
    return sv.Verifier("handwriting")


@pytest.fixture(scope="session")
def hand():
    return SyntheticHand(1)


@pytest.fixture(scope="session")
def hand_template(hand_verifier, hand):
    return hand_verifier.enroll(hand.words(20))


@pytest.fixture(scope="session")
def real_page(shared):
    """A page of ICDAR 2013's benchmarking set, which the shipped bundle has not seen."""
    with zipfile.ZipFile(shared / "data" / "icdar2013-wi.zip") as archive:
        yield functools.cache(
            lambda writer, number: sv.read(
                archive.read(f"icdar2013-wi/icdar2013_benchmarking_dataset/{writer:03}_{number}.tif")
            )
        )


@pytest.fixture(scope="session")
def pilot(tmp_path_factory):
    """The example's corpus: 12 synthetic writers, each with two sittings of 5, some forgeries, and a manifest."""
    folder = tmp_path_factory.mktemp("corpora") / "pilot"
    subprocess.run([sys.executable, ROOT / "examples" / "pilot_corpus.py", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def signed():
    """A synthetic writer's genuine signature or forgery, by its number."""

    @functools.cache
    def sample(writer, attempt, forged=False):
        return (SyntheticWriter(writer).forgery if forged else SyntheticWriter(writer).genuine)(attempt)

    return sample
