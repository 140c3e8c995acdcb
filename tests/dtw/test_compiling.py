import subprocess
import sys


def test_a_cached_kernel_notices_that_its_callee_changed(tmp_path):
    header = "from sigverify.dtw.compiling import kernel, subroutine\n"
    (tmp_path / "caller.py").write_text(header + "from callee import inner\n@kernel\ndef outer(): return inner()\n")
    script = "from caller import outer; print(outer(), sum(outer.stats.cache_hits.values()))"

    def run_with(value):
        (tmp_path / "callee.py").write_text(header + f"@subroutine\ndef inner(): return {value}\n")
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).split()

    assert [run_with(value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
