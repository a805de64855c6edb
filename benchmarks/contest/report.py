"""The results as Markdown tables and as a plot."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

Result = dict[str, Any]
Results = dict[str, dict[str, Result]]
"""For each corpus, each system's."""

ACCURACY = ("R@1", "hit@1", "hit@3", "overlap")
COSTS = {
    "build": ("Build s", 1, "{:,.0f}"),
    "start": ("Start s", 1, "{:.1f}"),
    "p50": ("p50 ms", 1, "{:,.1f}"),
    "p95": ("p95 ms", 1, "{:,.1f}"),
    "next": ("Next turn ms", 1, "{:,.1f}"),
    "memory": ("Memory MB", 1e-6, "{:,.0f}"),
    "disk": ("Disk MB", 1e-6, "{:,.0f}"),
}


def tables(results: Results) -> str:
    lines = []
    for corpus, systems in results.items():
        ours = systems["rsel"]
        names = [name for name in ACCURACY if name in ours["accuracy"]]
        lines += [
            f"### {corpus}",
            "",
            _row("System", "Setting", *names, *(title for title, _, _ in COSTS.values())),
            "|---|---|" + "--:|" * (len(names) + len(COSTS)),
            *(_row(name, *_cells(result, ours, names)) for name, result in systems.items()),
            "",
        ]
    return "\n".join(lines)


def plot(results: Results, path: Path) -> None:
    """Each corpus's lists above its whole pool, both against the latency of a suggestion."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(max(7, 2.8 * len(results)), 6), layout="constrained")
    grid = figure.subplots(2, len(results), sharex=True, squeeze=False)
    for column, (corpus, systems) in zip(grid.T, results.items(), strict=True):
        pool = "hit@1" if "hit@1" in systems["rsel"]["accuracy"] else "overlap"
        for axes, task, metric in zip(column, ("lists", "pool"), ("R@1", pool), strict=True):
            for (name, result), marker in zip(systems.items(), "*sDovP^X<", strict=False):
                if measured := result["accuracy"].get(metric):
                    value, low, high = measured.values()
                    spread, size = [[value - low], [high - value]], 13 if name == "rsel" else 6
                    axes.errorbar(result["p50"], value, spread, fmt=marker, ms=size, label=name)
            axes.set(xscale="log", title=f"{corpus}, {task}: {metric}", ylim=(0, None))
            axes.grid(alpha=0.3)
        column[1].set_xlabel("ms for a suggestion (p50)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rsel"}):
        figure.savefig(path, metadata={"Date": None})


def _cells(result: Result, ours: Result, names: list[str]) -> Iterator[str]:
    """A figure that beats rsel's is bold."""
    yield "; ".join(dict.fromkeys(_described(result[task]) for task in ("lists", "pool")))
    for name in names:
        if measured := result["accuracy"].get(name):
            margin = (measured["high"] - measured["low"]) / 2
            wins = measured["value"] > ours["accuracy"][name]["value"]
            yield _bold(f"{measured['value']:.3f}", wins) + f" ±{margin:.3f}"
        else:
            yield ""
    for key, (_, scale, form) in COSTS.items():
        yield _bold(form.format(result[key] * scale), result[key] < ours[key])


def _described(setting: Result) -> str:
    if Path(setting["index"]).name == "rsel":
        return ""
    voters = f" v{setting['voters']}" if setting["voters"] else ""
    reranker = f" r{setting['reranker_turns']}" if setting["reranker"] else ""
    return f"t{setting['turns']}{voters}{reranker}"


def _bold(text: str, wanted: bool) -> str:
    return f"**{text}**" if wanted else text


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
