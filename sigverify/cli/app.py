"""The commands, and what their failures turn into."""

import sys
from importlib.metadata import version
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from sigverify.cli.calibrate import calibrate
from sigverify.cli.capture import capture
from sigverify.cli.convert import convert
from sigverify.cli.demo import demo
from sigverify.cli.enroll import enroll
from sigverify.cli.evaluate import evaluate, report
from sigverify.cli.identify import gallery_commands, identify
from sigverify.cli.inspect import inspect
from sigverify.cli.locate import locate
from sigverify.cli.output import note, say, say_json
from sigverify.cli.serve import serve, upkeep_commands
from sigverify.cli.train import train
from sigverify.cli.verify import Decided, verify
from sigverify.core.errors import SigverifyError, is_out_of_memory

ERROR_STATUS = 2


class _Commands(TyperGroup):
    def invoke(self, context: Any) -> Any:
        try:
            return super().invoke(context)
        except EOFError as error:
            # Typer would take it for Ctrl-D at a prompt, and print only "Aborted."
            raise SigverifyError("cut_off", f"A file ended early: {error}") from None


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    demo,
    enroll,
    verify,
    identify,
    locate,
    inspect,
    convert,
    capture,
    evaluate,
    report,
    calibrate,
    train,
    serve,
):
    app.command()(command)
app.add_typer(gallery_commands, name="gallery")
app.add_typer(upkeep_commands, name="service")


def _print_version(asked: bool) -> None:
    if asked:
        say(version("sigverify"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Tell whether a signature or a piece of handwriting was made by the claimed person."""


def _fail(code: str, message: str) -> NoReturn:
    note(f"Error ({code}): {message}")
    if "--json" in sys.argv:
        say_json({"error": {"code": code, "message": message}})
    sys.exit(ERROR_STATUS)


def main() -> None:
    try:
        app(prog_name="sigverify")
    except Decided as decided:
        sys.exit(decided.status)
    except SystemExit as stop:
        # Status 1 means reject, so no other failure may use it.
        sys.exit(ERROR_STATUS if stop.code else 0)
    except SigverifyError as error:
        _fail(error.code, error.message)
    except OSError as error:
        _fail("file_error", f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}.")
    except Exception as error:
        if is_out_of_memory(error):
            _fail("out_of_memory", "There is not enough memory for this. Free some, or give a smaller input.")
        _fail("internal_error", f"{type(error).__name__}: {error}")
