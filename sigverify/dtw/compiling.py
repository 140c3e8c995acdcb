"""How every kernel is compiled: cached on disk, and without the interpreter lock."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba compiles a callee again for each constant passed to it. These make a constant a plain value.
any_int = cast(Callable[[int], int], np.int64)
any_bool = cast(Callable[[bool], bool], np.bool_)

# No fast-math: the kernels use infinity as a value, and NaN must stay visible.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@functools.cache
def _digest_of_sources(folder: Path) -> str:
    """A hash of every file that a kernel in `folder` may be built from: its own package, `dtw` and `core`."""
    here = Path(__file__).parent
    package = folder.parent if folder.name in ("matchers", "replay") else folder
    sources = [path for root in (package, here, here.parent / "core") for path in sorted(root.rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]


class _FaultTolerantCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a damaged file or a full disk must not stop a run."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except MemoryError:
            raise
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # It reads the index first, which `flush` may have failed to repair.
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` at its first call."""
    # Numba notices changes to the function's own file only, and would run stale code after a callee changed.
    function.__qualname__ += "_" + _digest_of_sources(Path(function.__code__.co_filename).parent)
    compiled = njit(**_OPTIONS)(function)
    # If neither the install nor the home folder is writable, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _FaultTolerantCache(function)  # What `cache=True` does, with our class.
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile `function` for use by kernels only. Having no Python entry point halves its compile time."""
    return cast(Function, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def reordered(function: Function) -> Function:
    """A subroutine whose sums may be taken in any order, which lets them use the vector lanes."""
    decorate = njit(no_cpython_wrapper=True, fastmath={"reassoc", "contract"}, forceinline=True, **_OPTIONS)
    return cast(Function, decorate(function))


def inlined(function: Function) -> Function:
    """A subroutine with one caller or two. Compiling it as part of them takes less memory."""
    return cast(Function, njit(inline="always", **_OPTIONS)(function))


def before_first_compile(announce: Callable[[], None]) -> None:
    """Call `announce` once if a kernel turns out not to be in the cache."""
    pending = [announce]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())
