"""The `darkworlds` command. Each command parses, calls and prints.

The jobs are imported inside the commands, so that `--help` loads nothing but click.
"""

import errno
import os
import signal
import sys
from typing import Any

import click

from darkworlds_cli.batch.startup import spare_the_collector
from darkworlds_cli.cli import evaluate, locate, report, run, score, simulate, submit, train
from darkworlds_cli.errors import InputError, RunError
from darkworlds_cli.version import __version__

_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Terminated(KeyboardInterrupt):
    """SIGTERM, handled as Ctrl-C is."""


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            message, status = f"Error: {error}", 2
        except RunError as error:
            message, status = f"Error: {error}", 1
        except BrokenPipeError:
            raise
        except OSError as error:
            is_full = error.errno in _OUT_OF_ROOM
            fix = (
                "free some space and run it again"
                if is_full
                else "check the path and its permissions"
            )
            place, problem = error.filename or "the output", error.strerror or error
            message = f"Error: cannot use {place}: {problem}; {fix}"
            status = 1 if is_full else 2
        except KeyboardInterrupt as stop:
            message = "Stopped."
            if ctx.invoked_subcommand in ("run", "infer", "subtract"):
                message += " Finished skies are kept: run the same command again to go on."
            status = 143 if isinstance(stop, _Terminated) else 130
        click.echo(message, err=True)
        raise SystemExit(status)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="darkworlds")
def darkworlds() -> None:
    """Find dark-matter halos from the shapes of the galaxies behind them.

    \b
    Examples:
      darkworlds run         simulate some skies, then solve and score them
      darkworlds run data    from the competition's folder to a submission
    """


for _command in (
    run.run,
    train.train,
    locate.infer,
    locate.subtract,
    submit.submit,
    score.score,
    evaluate.evaluate,
    simulate.simulate,
    report.report,
):
    darkworlds.add_command(_command)


def _terminate(*_: object) -> None:
    raise _Terminated


def main() -> None:
    # Skies are the unit of parallel work. Threads within one would only compete with them.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    spare_the_collector()
    signal.signal(signal.SIGTERM, _terminate)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    darkworlds(prog_name="darkworlds")
