"""rsel beside what people would pick instead, on the same data, each at its best on the dev split.

    python benchmarks/side_by_side.py DATA/abcd DATA/sgd-tools DATA/faq/* --work WORK

WORK gets the indexes and a JSON file for each result, so a run that was stopped goes on where it
was; delete a result to measure it again. The plot is WORK/side-by-side.svg.
"""

import json
import shlex
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import click
from contest import entrants, report
from contest.entrants import Entrant
from contest.models import save_published
from contest.systems import Setting
from contest.tasks import Task, task_of
from contest.timing import WARM_UP, time_system

from rsel.training.settings import DEFAULT_ENCODER

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
TIMES = "times.json"
LEAST_TRAINING = 20
"""Seconds of fine-tuning, since rsel trains nothing on an FAQ."""


class Contest:
    """The systems' results on one corpus."""

    def __init__(self, task: Task, queries: int) -> None:
        self.task, self.results = task, dict[str, report.Result]()
        self._timed = task.timed[: queries + WARM_UP]

    def enter(self, name: str, build: Callable[[], Entrant], cases: int) -> Entrant:
        path = self.task.folder / f"{name.replace(' ', '-').replace(',', '')}.json"
        if not path.exists():
            click.echo(f"{self.task.name}: {name}", err=True)
            (self.task.folder / TIMES).unlink(missing_ok=True)
            entrant = build()
            measured = self.task.measure(entrant.setting.system(), self.task.test[:cases])
            quality = {figure: asdict(value) for figure, value in measured.items()}
            path.write_text(json.dumps(asdict(entrant) | {"quality": quality}))
        result = self.results[name] = json.loads(path.read_bytes())
        return Entrant(Setting(**result["setting"]), result["build"])

    def timed(self) -> dict[str, report.Result]:
        """All in a row, since a machine's speed can change within the hour that they build."""
        path = self.task.folder / TIMES
        if not path.exists():
            settings = {name: Setting(**own["setting"]) for name, own in self.results.items()}
            times = {name: time_system(own, self._timed) for name, own in settings.items()}
            path.write_text(json.dumps(times))
        times = json.loads(path.read_bytes())
        return {name: result | times[name] for name, result in self.results.items()}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("corpora", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--work", type=click.Path(resolve_path=True, path_type=Path), required=True)
@click.option("--build-options", default="", help="rsel's. A peer trains as long as rsel then did.")
@click.option("--rate", default=1e-4, help="To fine-tune with.")
@click.option("--cases", default=2000)
@click.option("--slow-cases", default=200, help="The same for the usual stack.")
@click.option("--queries", default=60, help="Timed conversations.")
@click.option("--encoder", default=DEFAULT_ENCODER)
@click.option("--cross-encoder", default=CROSS_ENCODER)
def main(
    corpora: list[Path],
    work: Path,
    build_options: str,
    rate: float,
    cases: int,
    slow_cases: int,
    queries: int,
    encoder: str,
    cross_encoder: str,
) -> None:
    model = save_published(encoder, work / "models")
    cross = save_published(cross_encoder, work / "models", pairs=True)
    options = ["--encoder", encoder, *shlex.split(build_options)]

    def run(task: Task) -> dict[str, report.Result]:
        contest = Contest(task, queries)
        enter = contest.enter
        ours = enter("rsel", lambda: entrants.build_rsel(task, options), cases)
        enter("bm25s", lambda: entrants.over_contexts(task, None), cases)
        base = enter("MiniLM", lambda: entrants.over_contexts(task, model), cases)
        seconds = entrants.training_seconds(ours) if task.dev else LEAST_TRAINING
        enter("MiniLM, fine-tuned", lambda: entrants.fine_tuned(task, model, seconds, rate), cases)
        if task.dev:
            turns = [entrants.USUAL_TURNS]
            base = enter(report.TEN_TURNS, lambda: entrants.over_replies(task, model, turns), cases)
        enter("usual stack", lambda: entrants.reranked(base, cross), slow_cases)
        return contest.timed()

    results = {data.name: run(task_of(data, work, model)) for data in corpora}
    report.plot(results, work / "side-by-side.svg")
    click.echo(report.tables(results))


if __name__ == "__main__":
    main()
