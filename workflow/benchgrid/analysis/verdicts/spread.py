"""Run-to-run spread, and what a short series can borrow from others like it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, fdtr, polygamma, stdtrit

ASSUMED_DRIFT = 0.02  # between runs, where too few are known to tell
_FEWEST_PEERS = 10
_MOST_BORROWED = 100.0  # degrees of freedom
_UNLIKE = 0.002
_OUTLIER_CHANCE = 0.001


@dataclass(frozen=True, slots=True)
class Spread:
    """A variance of scaled values, and the degrees of freedom behind it."""

    variance: float
    freedom: float


def common_spread(spreads: Sequence[Spread]) -> Spread | None:
    """The spread that these series share, weighted by how alike they are (Smyth's empirical Bayes fit)."""
    usable = [spread for spread in spreads if spread.freedom]
    if len(usable) < _FEWEST_PEERS:
        return None
    half = np.array([spread.freedom for spread in usable]) / 2
    logs = np.log([spread.variance for spread in usable]) - digamma(half) + np.log(half)
    by_chance = polygamma(1, half).mean()
    # One standard error is added, so that series which only happen to look alike lend little.
    unlike = max(logs.var(ddof=1) - by_chance, 0) + by_chance * np.sqrt(3 / len(usable))
    if unlike <= polygamma(1, _MOST_BORROWED / 2):
        weight = _MOST_BORROWED / 2
    else:
        weight = brentq(lambda x: polygamma(1, x) - unlike, 1e-3, _MOST_BORROWED / 2)
    return Spread(float(np.exp(logs.mean() + digamma(weight) - np.log(weight))), 2 * weight)


def moderated(own: Spread, common: Spread | None, quiet_by_luck: float = _UNLIKE) -> Spread:
    """A series' spread, steadied by the common one unless it is plainly of another kind.

    `quiet_by_luck` is the chance allowed that a series like the others passes for a quieter one.
    """
    if common is None or not own.freedom:
        return own
    if not quiet_by_luck < fdtr(own.freedom, common.freedom, own.variance / common.variance) < 1 - _UNLIKE:
        return own
    freedom = own.freedom + common.freedom
    return Spread((own.variance * own.freedom + common.variance * common.freedom) / freedom, freedom)


@cache
def outlier_reach(count: int) -> float:
    """How many robust deviations make an outlier. Their estimate is worth only 37% as many runs."""
    return -float(stdtrit(max(0.37 * count, 1.5), _OUTLIER_CHANCE / 2))
