"""The bytes of one file, with the views of them that readers share."""

import json
import re
from functools import cached_property
from typing import Any

import numpy as np
from charset_normalizer import from_bytes

from sigverify.core.errors import FormatError
from sigverify.core.limits import MAX_NESTING, MAX_PEN_FILE_BYTES
from sigverify.core.trajectory import check_point_count
from sigverify.formats.table import Table, find_table

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([\[\]{"\d-]|$))')


def too_deep() -> FormatError:
    return FormatError("too_deep", f"The JSON is nested more than {MAX_NESTING} levels deep.")


def _nesting(text: str) -> int:
    brackets = re.sub(r"[^\[\]{}]+", "", _JSON_STRING.sub("", text))
    opening = np.isin(np.frombuffer(brackets.encode(), np.uint8), list(b"[{"))
    return int(np.cumsum(2 * opening.astype(np.int8) - 1, dtype=np.int32).max(initial=0))


class Source:
    def __init__(self, content: bytes | str) -> None:
        if len(content) > MAX_PEN_FILE_BYTES:
            raise FormatError("too_large", f"The input is over {MAX_PEN_FILE_BYTES // 10**6} MB.")
        self.content = content

    @cached_property
    def text(self) -> str:
        """Empty if the bytes are not text."""
        if isinstance(self.content, str):
            return self.content.removeprefix("\ufeff")
        return str(from_bytes(self.content, cp_isolation=_ENCODINGS, threshold=10).best() or "")

    @cached_property
    def json(self) -> Any:
        """The parsed array or object, or None if the text does not start like one."""
        if not _JSON_START.match(self.text):
            return None
        if _nesting(self.text) > MAX_NESTING:
            raise too_deep()
        # No format spends more than a stroke, its list and a point on each point.
        check_point_count((self.text.count("[") + self.text.count("{")) // 4)
        try:
            return json.loads(self.text, parse_int=float)
        except json.JSONDecodeError as error:
            raise FormatError(
                "bad_json", f"The JSON is damaged or cut off at line {error.lineno}, column {error.colno}."
            ) from None

    @cached_property
    def table(self) -> Table:
        return find_table("" if self.json is not None else self.text)
