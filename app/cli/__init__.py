"""The `churn` command, with a module for each subcommand."""

import gc
import signal
import sys
import traceback

from app.cli.collector import collect_garbage_seldom


def main() -> None:
    """A failure that the user can mend is one line and exit status 2."""
    collect_garbage_seldom()
    from app.cli.commands import cli
    from app.cli.terminal import as_option, say
    from churn.errors import ChurnError
    from churn.scratch import clear_abandoned

    # Exiting by an exception removes drafts and unpacked copies of tables.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        clear_abandoned()
        cli()
    except (ChurnError, OSError) as error:
        say(f"churn: {error.worded(as_option) if isinstance(error, ChurnError) else error}")
        sys.exit(2)
    except Exception:
        # Python's own status for a crash is 1, which from `churn drift` would mean drift.
        traceback.print_exc()
        sys.exit(70)
    finally:
        gc.freeze()  # Otherwise exiting runs a collection over every library's objects.
