import sys
import tomllib

import pytest

from sigverify.formats.registry import plugins
from tests.support import ROOT

EXAMPLE = ROOT / "examples" / "own_format"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Registers entry points as pip would, with the source of each module that they name."""

    def register(entries, sources=()):
        record = tmp_path / "plugin-1.0.dist-info"
        record.mkdir()
        (record / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
        lines = (f"{name} = {target}\n" for name, target in entries.items())
        (record / "entry_points.txt").write_text("[sigverify.formats]\n" + "".join(lines))
        for module, source in dict(sources).items():
            (tmp_path / f"{module}.py").write_text(source)
            monkeypatch.delitem(sys.modules, module, raising=False)
        monkeypatch.syspath_prepend(tmp_path)
        plugins.cache_clear()

    yield register
    plugins.cache_clear()


@pytest.fixture
def example_plugin(install):
    entries = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]["sigverify.formats"]
    install(entries, {"semicolon_pad": (EXAMPLE / "semicolon_pad.py").read_text()})
