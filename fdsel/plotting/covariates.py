"""How often forward selection chose each covariate."""

from matplotlib.axes import Axes

from fdsel.plotting.style import INK, MUTED, plain, prepare
from fdsel.validation.covariate_stability import CovariateStability

_MOST_BARS = 25


def plot_covariate_stability(result: CovariateStability, *, ax: Axes | None = None) -> Axes:
    """A bar for each covariate that was ever chosen; dark for those of the model on all rows."""
    table = result.covariates.query("selected or frequency > 0")
    table = table[table["selected"] | (table.index < _MOST_BARS)]
    ax, places = prepare(ax, "share of refits", ""), range(len(table))
    ax.barh(places, table["frequency"], color=[INK if own else MUTED for own in table["selected"]])
    ax.set_yticks(places, map(plain, table["covariate"]))
    ax.set_xlim(0, 1)
    ax.invert_yaxis()
    return ax
