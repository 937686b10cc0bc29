"""The command line: parsing and display only."""

import gc
import io
import sys

from raresieve.cli.commands import app
from raresieve.errors import InputError


def main() -> None:
    # Otherwise the collector walks the imported modules again and again, and once more at exit.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="raresieve")
    except (InputError, OSError) as error:
        print(f"raresieve: error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()
