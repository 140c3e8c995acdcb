"""The file that `--plot` names."""

import io
from pathlib import Path

from PIL import Image

from sigverify.cli import options
from sigverify.core.errors import SigverifyError
from sigverify.core.files import write_atomically

_PNG_MARK = b"\x89PNG"


def check_plot(path: Path | None) -> None:
    if path is None:
        return
    if path.suffix.lower() != ".png":
        raise SigverifyError("bad_plot", f"{path}: The plot is a PNG picture, so its name must end in .png.")
    options.check_replaceable(path, _PNG_MARK, "a PNG picture")


def save_png(path: Path, picture: Image.Image) -> None:
    picture.save(file := io.BytesIO(), "PNG")
    with options.about(path):
        write_atomically(path, file.getvalue())
