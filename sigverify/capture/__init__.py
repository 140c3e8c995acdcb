"""Getting pen data: from a Linux tablet, or through the web element."""

from pathlib import Path

_PACKAGED = Path(__file__).parent / "web"

WEB_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "adapters" / "web" / "src"
"""The modules of `<signature-capture>`, to be served as static files. A wheel holds a copy of a clone's."""

__all__ = ["WEB_FOLDER"]
