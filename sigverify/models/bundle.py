"""A bundle: a folder with a manifest, weights, their checksums, and a model card."""

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from sigverify.core.errors import ModelError
from sigverify.core.files import write_atomically
from sigverify.core.validation import first_problem
from sigverify.models.card import CARD_FILE, card_of
from sigverify.models.schema import (
    ALONE_FILE,
    FORMAT_VERSIONS,
    FUSION_FILE,
    MANIFEST_FILE,
    SCAN_FILE,
    SCAN_SETTINGS,
    AloneFile,
    FusionFile,
    Manifest,
    NetworkName,
    Scans,
    Tables,
)

SHIPPED = Path(__file__).parent / "bundles"
SHIPPED_NAMES = ("default", "synthetic")
CHECKSUM_FILE = "SHA256SUMS"

Model = TypeVar("Model", bound=BaseModel)


def _checksums(files: dict[str, bytes]) -> bytes:
    return "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items()).encode()


def _manifest_in(data: bytes) -> Manifest:
    _check_version(data)
    return _parsed(Manifest, data)


def _parsed(model: type[Model], data: bytes) -> Model:
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        raise ModelError("damaged", f"The bundle is damaged. {first_problem(error)}.") from None


def _files_beside(manifest: Manifest) -> list[str]:
    networks = [f"{name}.onnx" for name in manifest.networks]
    return [FUSION_FILE, *([ALONE_FILE, *networks] if networks else []), *([SCAN_FILE] if manifest.scans else [])]


class Bundle:
    def __init__(self, files: dict[str, bytes]) -> None:
        """Use `load` or `of`."""
        self.manifest = _manifest_in(files[MANIFEST_FILE])
        self.fusion = _parsed(FusionFile, files[FUSION_FILE])
        self.alone = _parsed(AloneFile, files[ALONE_FILE]).root if self.manifest.networks else {}
        self.networks = {name: files[f"{name}.onnx"] for name in self.manifest.networks}
        self.scan_network = files.get(SCAN_FILE, b"")
        self._files = files
        self.id = f"{self.manifest.name}-{hashlib.sha256(_checksums(files)).hexdigest()[:12]}"
        """Changes with anything that could change a decision."""

    @classmethod
    def of(
        cls,
        manifest: Manifest,
        fusion: FusionFile,
        alone: Mapping[str, Tables] = {},
        networks: Mapping[NetworkName, bytes] = {},
        scan_network: bytes = b"",
    ) -> "Bundle":
        documents = {MANIFEST_FILE: manifest, FUSION_FILE: fusion, ALONE_FILE: AloneFile(dict(alone))}
        files = {name: document.model_dump_json().encode() for name, document in documents.items()}
        files |= {f"{name}.onnx": model for name, model in networks.items()} | {SCAN_FILE: scan_network}
        return cls({name: files[name] for name in (MANIFEST_FILE, *_files_beside(manifest))})

    def with_manifest(self, **changes: object) -> "Bundle":
        manifest = self.manifest.model_copy(update={"format_version": FORMAT_VERSIONS[-1]} | changes)
        return Bundle.of(manifest, self.fusion, self.alone, self.networks, self.scan_network)

    def with_error_rates(self, rates: dict[str, dict[str, float]], *, of_scans: bool) -> "Bundle":
        if of_scans and self.manifest.scans:
            return self.with_manifest(scans=self.manifest.scans.model_copy(update={"error_rates": rates}))
        return self.with_manifest(error_rates=rates)

    def with_scans(self, scans: Scans | None, network: bytes) -> "Bundle":
        """What `calibrate` learnt for an earlier scan matcher goes with that one."""
        kept = [[each for each in layer if each.setting not in SCAN_SETTINGS] for layer in self.manifest.adjustments]
        changes = {"format_version": FORMAT_VERSIONS[-1], "scans": scans, "adjustments": list(filter(None, kept))}
        return Bundle.of(self.manifest.model_copy(update=changes), self.fusion, self.alone, self.networks, network)

    @classmethod
    def load(cls, name_or_path: str | os.PathLike[str]) -> "Bundle":
        """A shipped bundle by its name, or any bundle by the path of its folder."""
        folder = SHIPPED / str(name_or_path) if name_or_path in SHIPPED_NAMES else Path(name_or_path)
        try:
            files = {MANIFEST_FILE: (folder / MANIFEST_FILE).read_bytes()}
            files |= {name: (folder / name).read_bytes() for name in _files_beside(_manifest_in(files[MANIFEST_FILE]))}
            stated = (folder / CHECKSUM_FILE).read_bytes()
        except OSError as error:
            raise ModelError(
                "no_bundle",
                f"{error.filename}: {error.strerror}. Give a bundle's folder, or one of: {', '.join(SHIPPED_NAMES)}.",
            ) from None
        if stated.split() != _checksums(files).split():
            raise ModelError("damaged", "The bundle is damaged: a checksum does not match.")
        return cls(files)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a new folder, whole or not at all."""
        target = Path(folder)
        check_free(target)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".sigverify-") as staging:
            staged = Path(staging, "bundle")
            staged.mkdir()
            extras = {CHECKSUM_FILE: _checksums(self._files), CARD_FILE: card_of(self.id, self.manifest).encode()}
            for name, data in (self._files | extras).items():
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
    if version not in FORMAT_VERSIONS:
        raise ModelError("newer_version", f"The bundle has format version {version}. Upgrade sigverify to use it.")
