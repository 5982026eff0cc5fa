"""What all charts share. Users' text is never read as mathtext."""

from typing import TYPE_CHECKING, Any, TypeAlias

from alea_py.errors import MissingExtraError
from alea_py.results.tables import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Style: TypeAlias = dict[str, Any]  # matplotlib's own keywords


def current_axes() -> "Axes":
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise MissingExtraError.of("X.plot()", "plot", "matplotlib") from error
    return plt.gca()


def literally(value: object, most: int = 60) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return shorten(text, most).replace("$", r"\$")


def styled(ax: "Axes", given: Style, **defaults: object) -> Style:
    """The user's keywords over ours. Bars, curves and points take turns in one cycle of colours."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    style = defaults | normalize_kwargs(given, Line2D)
    if "color" not in style:
        (line,) = ax.plot([], [], scalex=False, scaley=False)
        line.remove()
        style["color"] = line.get_color()
    if (label := style.get("label")) is not None:
        # matplotlib hides a label that starts with an underscore.
        style["label"] = "\N{ZERO WIDTH SPACE}" * str(label).startswith("_") + literally(label)
    return style


def finish(ax: "Axes", style: Style, y: object = None, x: object = None) -> None:
    if y is not None:
        ax.set_ylabel(literally(y))
    if x is not None:
        ax.set_xlabel(literally(x))
    if style.get("label") is not None:
        ax.margins(y=0.2)  # room for the legend
        ax.legend()
