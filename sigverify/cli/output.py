"""Printing. Control characters are escaped, so that a name from a user or a file cannot control the terminal."""

import json
import sys
from collections.abc import Mapping
from typing import Any, TextIO

from sigverify.core.result import NextStep, Result
from sigverify.core.template import Template

_ADVICE = {
    NextStep.SIGN_AGAIN: "Next: ask for a second signature, and verify the two together.",
    NextStep.MANUAL_REVIEW: "Next: check the person another way.",
}


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _write(stream: TextIO, line: str) -> None:
    print(printable(line).encode(stream.encoding, "backslashreplace").decode(stream.encoding), file=stream, flush=True)


def say(line: str = "") -> None:
    _write(sys.stdout, line)


def note(line: str) -> None:
    _write(sys.stderr, line)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False), flush=True)


def say_facts(facts: Mapping[str, Any], indent: str = "") -> None:
    """What `say_json` would print, for people."""
    width = max(map(len, facts), default=0) + 1
    for name, value in facts.items():
        label = name.replace("_", " ") + ":"
        if value and isinstance(value, dict):
            say(indent + label)
            say_facts(value, indent + "  ")
        else:
            text = ", ".join(map(str, value)) if isinstance(value, list | tuple | dict) else value
            say(f"{indent}{label:<{width}} {'none' if text in (None, '') else text}")


def say_result(result: Result, indent: str = "", *, reasons: bool = True) -> None:
    accept, reject = result.thresholds.accept, result.thresholds.reject
    thresholds = "review at best" if accept is None else f"accept from {accept:.2f}"
    if reject is not None:
        thresholds += f", reject under {reject:.2f}"
    say(f"{indent}{result.decision.upper()}  score {result.score:.2f}  ({thresholds})")
    if reasons:
        for reason in result.reasons:
            say(f"{indent}  - {reason.message}")
        if result.next_step in _ADVICE:
            say(f"{indent}{_ADVICE[result.next_step]}")


def template_facts(template: Template) -> dict[str, Any]:
    return {
        "holds": template.kind,
        "revision": template.revision,
        "strength": template.strength,
        "warnings": [vars(warning) for warning in template.warnings],
        "references": len(template.references),
        "remembered": len(template.remembered),
    }
