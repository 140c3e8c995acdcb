"""The files in folders and archives, read without unpacking anything."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from sigverify.core.errors import EvaluationError
from sigverify.core.limits import MAX_PEN_FILE_BYTES

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
_ENOUGH = MAX_PEN_FILE_BYTES + 1  # For a reader to see that a file is over the limit.


def _contents(path: Path, wanted: Callable[[str], object]) -> Iterator[tuple[str, bytes]]:
    if path.name.lower().endswith(".zip"):
        with zipfile.ZipFile(path) as archive:
            for entry in archive.namelist():
                if wanted(name := PurePosixPath(entry).name):
                    with archive.open(entry) as file:
                        yield name, file.read(_ENOUGH)
    elif path.name.lower().endswith(_TAR_SUFFIXES):
        with tarfile.open(path) as tar:
            for member in tar:
                if (
                    member.isfile()
                    and wanted(name := PurePosixPath(member.name).name)
                    and (own := tar.extractfile(member))
                ):
                    yield name, own.read(_ENOUGH)
    elif wanted(path.name):
        with path.open("rb") as file:
            yield path.name, file.read(_ENOUGH)


def files_under(root: Path, wanted: Callable[[str], object]) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each file whose name is `wanted`."""
    if not root.exists():
        raise EvaluationError("no_corpus", f"There is no folder or archive {root}.")
    for path in sorted(each for each in root.rglob("*") if each.is_file()) if root.is_dir() else [root]:
        try:
            yield from _contents(path, wanted)
        except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
            raise EvaluationError("unreadable", f"{path} cannot be read: {error}.") from None
