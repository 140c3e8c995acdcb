import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ENROLLING = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))
import sigverify as sv
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.scanning import scanned
verifier, scans = sv.Verifier(), [scanned(sample) for sample in SyntheticWriter(4).genuines(3)]
print(verifier.verify(verifier.enroll(scans[:2]), scans[0]).reasons[0].code)
"""


def names_in(requirements):
    return {re.match(r"[\w-]+", requirement)[0].lower() for requirement in requirements}


def test_scans_need_no_other_extras_packages():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    installed = names_in([*project["dependencies"], *extras["scan"], "sigverify"])
    missing = names_in(requirement for extra in extras.values() for requirement in extra) - installed
    modules = [module for module, names in packages_distributions().items() if names_in(names) <= missing]
    done = subprocess.run([sys.executable, "-c", ENROLLING, *modules], capture_output=True, text=True)
    assert done.stdout == "replay\n", done.stderr
