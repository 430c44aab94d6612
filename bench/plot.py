"""The README's plot: each peer's time over ream's, against the size of the matrices."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from cases import Trial
from results import RIVALS, TITLES, Run

PANELS = {
    "gaussian": "Gaussian likelihood and gradients",
    "cholesky": "cholesky",
    "solve": "solve",
    "qr": "qr",
    "eigh": "eigh",
    "svd": "svd",
}
STYLES = {
    "eigen": "C0o-",
    "lapack": "C7s-",
    "mkl": "C4D-",
    "pytorch": "C3^-",
    "jax": "C2v-",
    "jax_unrolled": "C2v:",
    "drjit": "C1P-",
    "casadi": "C5X-",
}


def draw_plot(run: Run, path: Path) -> None:
    figure = Figure(figsize=(9, 5.4), layout="constrained")
    lines = {}
    for axes, (name, title) in zip(figure.subplots(2, 3, sharex=True, sharey=True).flat, PANELS.items(), strict=True):
        results = [
            r for r in run.results if (r.case.name, r.case.dtype, r.case.trial) == (name, "float64", Trial.USUAL)
        ]
        for peer in RIVALS:
            if points := sorted((r.case.n, ratio) for r in results if (ratio := r.speedup([peer]))):
                (lines[TITLES[peer]],) = axes.plot(*zip(*points, strict=True), STYLES[peer], markersize=3.5)
        axes.axhline(1, color="black", linewidth=1)
        axes.set(title=title, xscale="log", yscale="log")
        axes.set_xticks([2, 8, 32, 128, 512], ["2", "8", "32", "128", "512"])
        axes.set_yticks([0.3, 1, 3, 10, 30], ["0.3×", "1×", "3×", "10×", "30×"])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.supxlabel("Order of the matrices (double, one thread)", fontsize="medium")
    figure.supylabel("Peer's time over ream's: above 1, ream wins", fontsize="medium")
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=4, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ream"}):
        figure.savefig(path, metadata={"Date": None})
