"""A bundle: a folder with a manifest, weights, and the checksums of both."""

import hashlib
import json
import os
import tempfile
from pathlib import Path

from pydantic import ValidationError

from sigverify.core.errors import ModelError
from sigverify.core.files import write_atomically
from sigverify.core.validation import first_problem
from sigverify.models.schema import FORMAT_VERSION, FUSION_FILE, MANIFEST_FILE, FusionFile, Manifest

SHIPPED = Path(__file__).parent / "bundles"
SHIPPED_NAMES = ("default",)
CHECKSUM_FILE = "SHA256SUMS"


def _checksums(files: dict[str, bytes]) -> bytes:
    return "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items()).encode()


class Bundle:
    def __init__(self, files: dict[str, bytes]) -> None:
        """Use `load` or `of`."""
        _check_version(files[MANIFEST_FILE])
        try:
            self.manifest = Manifest.model_validate_json(files[MANIFEST_FILE])
            self.fusion = FusionFile.model_validate_json(files[FUSION_FILE])
        except ValidationError as error:
            raise ModelError("damaged", f"The bundle is damaged. {first_problem(error)}.") from None
        self._files = files
        self.id = f"{self.manifest.name}-{hashlib.sha256(_checksums(files)).hexdigest()[:12]}"
        """Changes with anything that could change a decision."""

    @classmethod
    def of(cls, manifest: Manifest, fusion: FusionFile) -> "Bundle":
        return cls({MANIFEST_FILE: manifest.model_dump_json().encode(), FUSION_FILE: fusion.model_dump_json().encode()})

    @classmethod
    def load(cls, name_or_path: str | os.PathLike[str]) -> "Bundle":
        """A shipped bundle by its name, or any bundle by the path of its folder."""
        folder = SHIPPED / str(name_or_path) if name_or_path in SHIPPED_NAMES else Path(name_or_path)
        try:
            files = {name: (folder / name).read_bytes() for name in (MANIFEST_FILE, FUSION_FILE)}
            stated = (folder / CHECKSUM_FILE).read_bytes()
        except OSError as error:
            raise ModelError(
                "no_bundle",
                f"{error.filename}: {error.strerror}. Give a bundle's folder, or one of: {', '.join(SHIPPED_NAMES)}.",
            ) from None
        bundle = cls(files)
        if stated.split() != _checksums(files).split():
            raise ModelError("damaged", "The bundle is damaged: a checksum does not match.")
        return bundle

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a new folder, whole or not at all."""
        target = Path(folder)
        check_free(target)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".sigverify-") as staging:
            staged = Path(staging, "bundle")
            staged.mkdir()
            for name, data in (self._files | {CHECKSUM_FILE: _checksums(self._files)}).items():
                write_atomically(staged / name, data)
                (staged / name).chmod(0o644)
            staged.rename(target)


def check_free(folder: Path) -> None:
    if folder.exists():
        raise ModelError("exists", f"{folder} exists. A bundle is saved as a new folder.")
    if not folder.parent.is_dir():
        raise ModelError("no_folder", f"There is no folder {folder.parent} to save the bundle in.")


def _check_version(manifest_bytes: bytes) -> None:
    try:
        version = json.loads(manifest_bytes)["format_version"]
    except (KeyError, RecursionError, TypeError, ValueError):
        raise ModelError("damaged", f"The bundle is damaged: {MANIFEST_FILE} is not a manifest.") from None
    if version != FORMAT_VERSION:
        raise ModelError("newer_version", f"The bundle has format version {version}. Upgrade sigverify to use it.")
