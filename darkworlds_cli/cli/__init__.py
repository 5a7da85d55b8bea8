"""The `darkworlds` command. Each command parses, calls and prints.

The jobs are imported inside the commands, so that `--help` loads nothing but click.
"""

from typing import Any

import click

from darkworlds_cli import __version__
from darkworlds_cli.cli import competition, locate, process, report, run, simulate, stack, train
from darkworlds_cli.errors import OUT_OF_ROOM, InputError, RunError, explained


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            message, status = str(error), 2
        except RunError as error:
            message, status = str(error), 1
        except BrokenPipeError:
            raise
        except OSError as error:
            message, status = explained(error), 1 if error.errno in OUT_OF_ROOM else 2
        click.echo(f"Error: {message}", err=True)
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
    stack.stack,
    competition.submit,
    competition.score,
    competition.evaluate,
    simulate.simulate,
    report.report,
):
    darkworlds.add_command(_command)


def main() -> None:
    with process.as_a_command():
        darkworlds(prog_name="darkworlds")
