"""Reading the manifests of signature format 4 and handwriting format 1 as format 5. No score or threshold changes."""

import hashlib
import json
import math
from collections.abc import Mapping
from typing import Any

from sigverify.core.errors import ModelError

Json = dict[str, Any]

_SETTINGS_BY_DEVICE = {
    "pen": ["pen"],
    "finger": ["finger", "mouse"],
    "unknown": ["device_unknown", "device_mismatch"],
    "untimed": ["untimed"],
}
_SCAN_SETTINGS = ("scan", "pen_against_scan")
_FEATURE_COLUMNS = {"pen": range(3), "untimed": range(2), "scan": range(3, 7)}
_FEATURES = ("histograms", "blstm", "tempo", "directions", "hinge", "fraglets", "vlad")
_VIEW_PRIORS: dict[str, dict[int, float]] = {"either": {0: 0.75, 1: 0.25}, "keep": {0: 1}, "correct": {1: 1}}


def _thresholds(old: Json) -> Json:
    accept, reject = old["accept"], old["reject"]
    return {"accept": accept, "reject": reject, "loosens_from": accept[0][0], "tightens_from": reject[0][0]}


def _adjustments(manifest: Json, matcher: str, *, of_scans: bool) -> list[list[Json]]:
    kept = ("setting", "channels", "accept", "reject", "loosens_from", "tightens_from")
    return [
        [
            {name: old[name] for name in kept}
            | {"amount": old["references"], "slope": old["gain"], "offset": old["shift"]}
            for old in layer
            if old["matcher"] == matcher and (old["setting"] in _SCAN_SETTINGS) == of_scans
        ]
        for layer in manifest.get("adjustments", [])
    ]


def _pen_calibrations(old_calibrations: list[Json], fusions: list[Json], random_impostors: object) -> list[Json]:
    calibrations = []
    for old in old_calibrations:
        channels, amount = old["channels"], old["min_references"]
        fitting = [
            fusion for fusion in fusions if fusion["channels"] == channels and fusion["min_references"] <= amount
        ]
        if not fitting:
            continue
        fusion = max(fitting, key=lambda fusion: fusion["min_references"])
        for setting in _SETTINGS_BY_DEVICE[old["device"]]:
            calibration = {
                "setting": setting,
                "channels": channels,
                "amount": amount,
                "fusion": [{"weights": fusion["weights"], "bias": fusion["bias"]}],
                "slope": old["slope"],
                "offset": old["offset"],
                "simulated": setting in ("finger", "mouse", "device_mismatch"),
                "only_if_named": setting == "device_mismatch",
                "random_impostors": random_impostors if channels and amount >= 3 else None,
            }
            calibrations.append(calibration | _thresholds(old))
    return calibrations


def _online_model(manifest: Json, files: Mapping[str, bytes]) -> Json:
    fusion, networks = json.loads(files["fusion.json"]), manifest.get("networks", [])
    names = ["dtw", *networks, "forgeability"] if networks else ["dtw"]
    distance_names: dict[str, list[str]] = {name: [] for name in names}
    for distance in fusion["distance_names"]:
        prefix = distance.partition(".")[0].replace("references", "forgeability")
        distance_names[prefix if prefix in names else "dtw"].append(distance)
    matchers = [
        {
            "name": name,
            "id": id,
            "distance_names": distance_names[name],
            "files": [f"{name}.onnx"] if name in networks else [],
            "settings": {"all_distances": True} if name == "dtw" else {},
        }
        for name, id in zip(names, manifest["matcher"].split("+"), strict=True)
    ]
    fused = {"fusion": fusion, "calibrations": manifest["calibrations"]}
    old_tables = {"fused": fused} | (json.loads(files["alone.json"]) if networks else {"dtw": fused})
    tables = {
        choice: {
            "matchers": names if choice == "fused" else [choice],
            "calibrations": _pen_calibrations(
                old["calibrations"], old["fusion"]["fusions"], manifest.get("strangers") if choice == "fused" else None
            ),
            "adjustments": _adjustments(manifest, choice, of_scans=False),
        }
        for choice, old in old_tables.items()
    }
    kept = {name: manifest[name] for name in ("training", "safety_margin", "error_rates") if name in manifest}
    return kept | {"matchers": matchers, "tables": tables, "data": manifest["training_data"]}


def _offline_model(manifest: Json, files: Mapping[str, bytes]) -> Json:
    scans, calibrations = manifest["scans"], []
    for old in scans["calibrations"]:
        is_measured = old["condition"] == "scan" and old["min_references"] >= 3
        calibration = {
            "setting": old["condition"],
            "channels": [],
            "amount": old["min_references"],
            "fusion": [{"weights": old["weights"], "bias": old["bias"]}],
            "random_impostors": scans.get("strangers") if is_measured else None,
        }
        calibrations.append(calibration | _thresholds(old))
    id = f"{scans['matcher']}/{hashlib.sha256(files['scan.onnx']).hexdigest()[:12]}"
    adjustments = _adjustments(manifest, "fused", of_scans=True)
    return {name: scans[name] for name in ("training", "safety_margin", "error_rates") if name in scans} | {
        "matchers": [{"name": "cnn", "id": id, "distance_names": scans["distance_names"], "files": ["scan.onnx"]}],
        "tables": {"fused": {"matchers": ["cnn"], "calibrations": calibrations, "adjustments": adjustments}},
        "settings": {name: scans[name] for name in ("usual_spread", "longest_link")},
        "data": scans["training"]["data"],
    }


def _handwriting_calibration(setting: str, level: Json, slant: str) -> Json:
    fusions = []
    for view, prior in _VIEW_PRIORS[slant].items():
        weights = [0.0] * (2 * len(_FEATURES))
        for column, weight in zip(_FEATURE_COLUMNS[setting], level["views"][view]["weights"], strict=True):
            weights[view * len(_FEATURES) + column] = weight
        fusions.append({"weights": weights, "bias": level["views"][view]["bias"] + math.log10(prior)})
    return _thresholds(level["limits"][slant]) | {
        "setting": setting,
        "channels": ["time"] if setting == "pen" else [],
        "amount": level["letters"],
        "mixture": slant,
        "fusion": fusions,
        "random_impostors": level["limits"][slant]["accept"],
    }


def _handwriting_model(manifest: Json, files: Mapping[str, bytes], bundle_id: str) -> Json:
    tables: Json = {}
    for setting, levels_by_choice in manifest["levels"].items():
        for choice, levels in levels_by_choice.items():
            calibrations = tables.setdefault(choice, {"matchers": ["descriptors"], "calibrations": []})["calibrations"]
            calibrations += [
                _handwriting_calibration(setting, level, slant) for level in levels for slant in _VIEW_PRIORS
            ]
    matcher = {
        "name": "descriptors",
        "id": bundle_id,  # Templates hold their caches under it.
        "distance_names": [f"{view}.{feature}" for view in ("as_written", "upright") for feature in _FEATURES],
        "files": [name for name in files if name != "manifest.json"],
        "settings": {"id": bundle_id, "distributions": manifest["usual"]},
    }
    return {
        "matchers": [matcher],
        "tables": tables,
        "settings": {"default_slants": {"pen": "either", "untimed": "either", "scan": "correct"}},
        "interpolated": True,
        "least_accept": 0,
        "training": {"seed": manifest["seed"], "steps": None, "started_from": None, "data": manifest["training_data"]},
        "data": manifest["training_data"],
        "error_rates": manifest.get("error_rates", {}),
    }


def migrated(manifest: Json, files: Mapping[str, bytes], bundle_id: str) -> Json:
    kind, version = manifest.get("kind", "signature"), manifest["format_version"]
    if (kind, version) == ("handwriting", 1):
        models = {"handwriting": _handwriting_model(manifest, files, bundle_id)}
    elif (kind, version) == ("signature", 4):
        models = {"online": _online_model(manifest, files)}
        if manifest.get("scans"):
            models["offline"] = _offline_model(manifest, files)
    else:
        raise ModelError("unsupported_version", f"No release made {kind} bundles of format {version}. Train it again.")
    return {"name": manifest["name"], "kind": kind, "models": models}
