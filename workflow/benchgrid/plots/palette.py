"""Colours that colour-blind readers can tell apart. A machine or precision has one colour everywhere."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from benchgrid.results.tables import Row

# Okabe and Ito's colours for precisions, and Paul Tol's muted ones for the rest.
_PRECISIONS = {"fp64": "#0072B2", "fp32": "#E69F00", "fp16": "#009E73", "bf16": "#CC79A7", "": "#6B7785"}
_OWN_PRECISIONS = ("#56B4E9", "#D55E00", "#F0E442", "#000000")
MUTED = (
    *("#332288", "#CC6677", "#117733", "#88CCEE", "#882255"),
    *("#999933", "#44AA99", "#AA4499", "#DDCC77", "#8A8A8A"),
)
INK, GREY, ALARM = "#1B1F24", "#5B6470", "#D55E00"
_MARKERS = "osD^vP*X<>hp"
_DASHES = ("-", "--", ":", "-.")


@dataclass(frozen=True, slots=True)
class Look:
    """How one line or set of points is drawn."""

    colour: str
    marker: str
    dash: str


@dataclass(frozen=True, slots=True)
class Palette:
    machines: Mapping[str, str]
    precisions: Mapping[str, str]

    def looks(self, rows: Sequence[Row]) -> list[Look]:
        """Colour by machine if there are several, else by precision; shape tells equal colours apart."""
        if len({row.machine for row in rows}) > 1:
            colours = [self.machines[row.machine] for row in rows]
            if len(set(colours)) == len(rows):
                # Among many machines some colours are close, so each machine has a marker too.
                ranks = [list(self.machines).index(row.machine) for row in rows]
                return [
                    Look(colour, shaped(colour, rank).marker, "-")
                    for colour, rank in zip(colours, ranks, strict=True)
                ]
        elif len(rows) == 1 and len(self.machines) > 1:
            colours = [self.machines[rows[0].machine]]
        elif len(rows) == 1 or len({row.precision for row in rows}) > 1:
            colours = [self.precisions[row.precision] for row in rows]
        else:
            return [shaped(MUTED[rank % len(MUTED)], rank) for rank in range(len(rows))]
        return [shaped(colour, colours[:index].count(colour)) for index, colour in enumerate(colours)]


def shaped(colour: str, rank: int) -> Look:
    return Look(colour, _MARKERS[rank % len(_MARKERS)], _DASHES[rank % len(_DASHES)])


def palette_of(machines: Iterable[str], precisions: Iterable[str]) -> Palette:
    own = sorted(set(precisions) - set(_PRECISIONS))
    return Palette(
        dict(zip(sorted(set(machines)), cycle(MUTED), strict=False)),
        _PRECISIONS | dict(zip(own, cycle(_OWN_PRECISIONS), strict=False)),
    )
