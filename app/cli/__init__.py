"""The `churn` command, with a module for each subcommand."""

import gc
import signal
import sys
import traceback

from app.cli.collector import collect_garbage_seldom


def main() -> None:
    """The `churn` program: sets up the process, and runs the command that its arguments name."""
    collect_garbage_seldom()
    # Exiting by an exception removes drafts and unpacked copies of tables.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()  # Otherwise exiting runs a collection over every library's objects.


def run(arguments: list[str]) -> None:
    """Runs one command, and exits. A failure that the user can mend is one line and status 2."""
    from app.cli.commands import program
    from app.cli.terminal import as_option, print_json, say
    from churn.errors import ChurnError
    from churn.scratch import clear_abandoned

    try:
        clear_abandoned()
        program(arguments, prog_name="churn")
    except (ChurnError, OSError) as error:
        if "--json" in arguments and isinstance(error, ChurnError):
            print_json({"error": {"cause": error.code, "notices": error.messages}})
        say(f"churn: {error.worded(as_option) if isinstance(error, ChurnError) else error}")
        sys.exit(2)
    except Exception:
        # Python's own status for a crash is 1, which from `churn drift` would mean drift.
        traceback.print_exc()
        sys.exit(70)
