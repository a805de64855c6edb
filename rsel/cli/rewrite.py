"""`rsel rewrite`."""

from pathlib import Path

import click

import rsel
from rsel.cli.common import device_option, echo_json, json_option, printable
from rsel.data import read_contexts


@click.command()
@click.option("--context", required=True, metavar="FILE", help="JSON or JSON Lines; - is stdin.")
@click.option("--model", type=Path, required=True, metavar="DIR", help="From `rsel train`.")
@device_option
@json_option
def rewrite(context: str, model: Path, device: str, as_json: bool) -> None:
    """Rewrite the last turn so that it stands alone.

    FILE is as for `rsel query`. Each context gets one line.

    \b
    Example:
      echo '["Do you sell kettles?", "We do.", "How much are they?"]' |
        rsel rewrite --context - --model rewriter
    """
    rewriter = rsel.Rewriter.load(model, device=device)
    for turns in read_contexts(context):
        text = rewriter.rewrite(turns)
        echo_json({"rewrite": text}) if as_json else click.echo(printable(" ".join(text.split())))
