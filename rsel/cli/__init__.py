"""The `rsel` command. Each subcommand parses, calls the library and prints."""

import click

from rsel.cli.build import build
from rsel.cli.evaluate import evaluate
from rsel.cli.inspect import inspect
from rsel.cli.query import query
from rsel.cli.rerank import rerank
from rsel.cli.review import export, review
from rsel.cli.score import score
from rsel.errors import RselError


class Commands(click.Group):
    """Shows a fault that the user can fix as a message rather than a traceback."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except RselError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when the reader of stdout has gone.
        except OSError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands)
@click.version_option(package_name="rsel")
def main() -> None:
    """Suggest replies to a conversation, learned from your own logs."""


@main.group()
def index() -> None:
    """Build an index and keep it current."""


index.add_command(build)
index.add_command(export)
index.add_command(review)
main.add_command(evaluate)
main.add_command(inspect)
main.add_command(query)
main.add_command(rerank)
main.add_command(score)
