import functools
import subprocess
import sys

import pytest

from sigverify.synthesis import SyntheticWriter
from tests.support import ROOT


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
