"""Draws the matchers' quality against their latency."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from matplotlib.transforms import Bbox

from rsel.evaluation.metrics import Estimate

COLOURS = {True: "#1f5fa8", False: "#b4531a"}


class Point(NamedTuple):
    name: str
    milliseconds: float
    recall: Estimate
    trained: bool


def plot(points: Sequence[Point], lists: str, path: Path) -> None:
    """Trained models lie close together, so the untrained have a strip of their own below."""
    groups = [group for kind in COLOURS if (group := [p for p in points if p.trained == kind])]
    figure = Figure((8, 6), layout="constrained")
    FigureCanvasAgg(figure)
    ratios = [4, 1][: len(groups)]
    panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=ratios)[:, 0]
    for axes, group in zip(panels, groups, strict=True):
        for _, x, recall, trained in group:
            axes.vlines(x, recall.low, recall.high, COLOURS[trained], alpha=0.35)
            axes.plot(x, recall.value, "o", color=COLOURS[trained], markersize=5)
        axes.set_title("Trained" if group[0].trained else "Not trained", loc="left", fontsize=10)
        axes.set(xscale="log", ylabel="R@1")
        axes.margins(0.08, 0.1)
        axes.grid(alpha=0.2)
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panels[-1].xaxis.set_major_formatter("{x:g}")
    panels[-1].xaxis.set_minor_formatter(NullFormatter())
    panels[-1].set_xlabel("Milliseconds for 20 candidates, on one CPU thread (log scale)")
    figure.suptitle(f"R@1 with 95% intervals, on {lists}", fontsize=11)
    figure.draw_without_rendering()
    for axes, group in zip(panels, groups, strict=True):
        _label(axes, group)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rsel"}):
        figure.savefig(path, metadata={"Date": None})


def _label(axes: Axes, points: Sequence[Point]) -> None:
    """Each name goes to the nearest place where it covers no point and no other name.

    Names lean to the right, so the rightmost point chooses first.
    """
    points = sorted(points, key=lambda point: -point.milliseconds)
    places = [(point.milliseconds, point.recall.value) for point in points]
    taken = [Bbox([centre - 4, centre + 4]) for centre in axes.transData.transform(places)]
    for point, place in zip(points, places, strict=True):
        text = axes.annotate(point.name, place, (0, 0), textcoords="offset points", va="center")
        text.set(fontsize=9, in_layout=False)
        for rise, side in product((0, 6, -6, 12, -12), (1, -1)):
            text.set(position=(5 * side, rise), ha="left" if side > 0 else "right")
            box = text.get_window_extent()
            if box.x1 < axes.bbox.x1 and not box.count_overlaps(taken):
                break
        taken.append(box)
