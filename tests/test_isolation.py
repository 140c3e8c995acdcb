"""Verifying needs no extra, and nothing leaves the machine."""

import os
import subprocess
import sys

VERIFYING = """
import sigverify as sv
from sigverify.synthesis import SyntheticWriter
*references, probe = SyntheticWriter(4).genuines(6)
verifier = sv.Verifier()
decision = verifier.verify(verifier.enroll(references), probe).decision
"""


def output_of(script, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, env=inherited | environment
    ).stdout


def test_it_imports_no_torch_even_where_that_is_installed():
    after = "print(decision, 'onnxruntime' in sys.modules, {'torch', 'onnx', 'joblib', 'sklearn'} & set(sys.modules))"
    assert output_of(f"import sys\n{VERIFYING}\n{after}") == "accept True set()\n"


def test_it_opens_no_connection_and_telemetry_is_off_before_onnxruntime_loads(tmp_path):
    before = """
import os, sys
seen = []
def watch(event, details):
    if event.startswith("socket."):
        seen.append(event)
    if event == "import" and details[0] == "onnxruntime":
        seen.append(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
sys.modules["scipy"] = None
"""
    # Audit hooks miss native code, so the process's descriptors and home folder are looked at too.
    after = """
from pathlib import Path
held = [os.readlink(each) for each in Path("/proc/self/fd").glob("*") if each.exists() and int(each.name) > 2]
print(decision, seen, [each for each in held if each.startswith("socket:")])
"""
    assert output_of(before + VERIFYING + after, HOME=str(tmp_path), XDG_CACHE_HOME="") == "accept ['1'] []\n"
    assert list(tmp_path.iterdir()) == []
