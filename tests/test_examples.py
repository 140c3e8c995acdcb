import re
import subprocess
import sys

import pytest

from tests.needs import need
from tests.support import ROOT, command

EXPECTED = {
    "quickstart.py": ["genuine: accept", "same file again: reject", "forgery: reject"],
    "web_login.py": ["customer-17: accept", "customer-18: locked"],
    "attested_update.py": ["admitted: True", "after undoing: 5 references"],
    "soft_dtw_matcher.py": ["genuine is nearer than forgery: True"],
    "pilot_corpus.py": ["Wrote 12 synthetic writers"],
    "who_wrote_it.py": ["pupil-3 accept"],
    "own_matcher.py": ["genuine is nearer than forgery: True"],
}


def output_of(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True, **options).stdout


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_example(path, tmp_path):
    if "tslearn" in path.read_text():
        need("the large test tools")
    printed = output_of(path, cwd=tmp_path)
    assert [line for line in EXPECTED[path.name] if line not in printed] == []


def test_the_readmes_code_runs_on_the_demos_files(tmp_path):
    command("demo", "--save", tmp_path / "demo", check=True)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert [line.split()[0] for line in output_of("-c", code, cwd=tmp_path).splitlines()] == ["reject", "accept"]
