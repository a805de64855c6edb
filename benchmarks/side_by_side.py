"""rsel beside what people would pick instead, on the same data, each at its best on the dev split.

DATA has the folders sgd, ubuntu and crosswoz. WORK gets the indexes and a JSON file for each
result, so a run that was stopped goes on where it was; delete a result to measure it again. The
tables and the plot are WORK/side-by-side.md and WORK/side-by-side.svg.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import click
from contest import entrants, report
from contest.entrants import Entrant
from contest.models import save_published
from contest.systems import Peer, Rsel, Setting
from contest.tasks import CORPORA, Task
from contest.timing import WARM_UP, time_system
from usual_stack import CROSS_ENCODER, RERANKED, TURNS

from rsel.training.settings import DEFAULT_ENCODER, MULTILINGUAL_ENCODER


class Contest:
    """The systems' results on one corpus."""

    def __init__(self, task: Task, queries: int) -> None:
        self.task, self.results = task, dict[str, report.Result]()
        self._timed = task.next_turns(queries + WARM_UP)

    def enter(self, name: str, build: Callable[[], Entrant], cases: int) -> Entrant:
        path = self.task.folder / f"{name.replace(' ', '-').replace(',', '')}.json"
        if not path.exists():
            click.echo(f"{self.task.name}: {name}", err=True)
            entrant = build()
            accuracy = self._accuracy(name, entrant, cases) if cases else {}
            result = {**asdict(entrant), **time_system(entrant.pool, self._timed)}
            path.write_text(json.dumps({**result, "accuracy": accuracy}))
        result = self.results[name] = json.loads(path.read_bytes())
        return Entrant(Setting(**result["pool"]), Setting(**result["lists"]), result["build"])

    def _accuracy(self, name: str, entrant: Entrant, cases: int) -> report.Result:
        task, test = self.task, self.task.test.first(cases)
        if name == "rsel":
            pool = lists = Rsel(entrant.pool.index, task.train)
        else:
            pool, lists = Peer(entrant.pool), Peer(entrant.lists)
        measured = task.on_lists(lists, test) | task.on_pool(pool, test)
        return {metric: asdict(value) for metric, value in measured.items()}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--work", type=click.Path(resolve_path=True, path_type=Path), required=True)
@click.option("--corpus", "corpora", multiple=True, type=click.Choice(CORPORA), default=[*CORPORA])
@click.option("--budget", default="10m", help="rsel's. A peer trains as long as rsel then did.")
@click.option("--rate", "rates", multiple=True, default=[2e-5, 1e-4], help="To fine-tune with.")
@click.option("--cases", default=1000, help="Lists, and contexts for the whole pool.")
@click.option("--slow-cases", default=1000, help="The same for the peers with a cross-encoder.")
@click.option("--queries", default=60, help="Timed contexts.")
@click.option("--encoder", default=DEFAULT_ENCODER)
@click.option("--chinese-encoder", default=MULTILINGUAL_ENCODER)
@click.option("--cross-encoder", default=CROSS_ENCODER)
def main(
    data: Path,
    work: Path,
    corpora: list[str],
    budget: str,
    rates: list[float],
    cases: int,
    slow_cases: int,
    queries: int,
    encoder: str,
    chinese_encoder: str,
    cross_encoder: str,
) -> None:
    cross, cross_int8 = save_published(cross_encoder, work / "models", pairs=True)

    def run(task: Task) -> dict[str, report.Result]:
        contest = Contest(task, queries)
        name = chinese_encoder if task.name == "crosswoz" else encoder
        model, int8 = save_published(name, work / "models")
        enter = contest.enter
        ours = enter("rsel", lambda: entrants.build_rsel(task, name, budget), cases)
        enter("bm25s, replies", lambda: entrants.over_replies(task, None), cases)
        enter("bm25s, past contexts", lambda: entrants.over_contexts(task, None), cases)
        plain = enter("MiniLM, replies", lambda: entrants.over_replies(task, model), cases)
        past = enter("MiniLM, past contexts", lambda: entrants.over_contexts(task, model), cases)
        quick = enter(
            "MiniLM + ms-marco, int8",
            lambda: entrants.with_models(
                entrants.reranked(task, [plain, past], cross_int8), int8, cross_int8
            ),
            slow_cases,
        )
        enter(
            "MiniLM + ms-marco, torch",
            lambda: entrants.with_models(quick, model, cross),
            slow_cases,
        )
        seconds = max(1.0, entrants.training_seconds(ours))
        enter("MiniLM fine-tuned", lambda: entrants.fine_tuned(task, plain, seconds, rates), cases)
        if task.name == "sgd":
            usual = Setting(plain.pool.index, str(model), TURNS, 0, str(cross), RERANKED, TURNS)
            enter("usual stack", lambda: replace(plain, pool=usual, lists=usual), 0)
        return contest.results

    results: report.Results = {}
    for corpus in corpora:
        results[corpus] = run(Task(corpus, data, work, cases))
        (work / "side-by-side.md").write_text(report.tables(results), encoding="utf-8")
        report.plot(results, work / "side-by-side.svg")
    click.echo(report.tables(results))


if __name__ == "__main__":
    main()
