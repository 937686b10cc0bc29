"""The command line: parsing and display only."""

import sys

from raresieve.cli.commands import app
from raresieve.errors import InputError


def main() -> None:
    try:
        app(prog_name="raresieve")
    except (InputError, OSError) as error:
        print(f"raresieve: error: {error}", file=sys.stderr)
        sys.exit(2)
