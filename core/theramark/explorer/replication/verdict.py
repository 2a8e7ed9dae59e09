"""Whether a pair replicates, in one sentence. A panel never confirms its own finding."""

from collections.abc import Mapping, Sequence

from theramark.explorer.replication.evidence import ALL, NEW, SAME, Evidence, Pool
from theramark.methods.significance import passes
from theramark.wording import counted, interval, signed

# By whether a pool agrees with this panel (1), opposes it (-1), or does neither.
_CLAIMS = {
    1: {NEW: "replicates on", SAME: "holds on"},
    0: {NEW: "was not shown on", SAME: "was not confirmed on"},
    -1: dict.fromkeys((NEW, SAME), "goes the other way on"),
}


def verdict_of(evidence: Evidence) -> str:
    here, *others = evidence.tests
    pools = evidence.pools
    if not others:
        match = here.match
        if evidence.untested:
            return f"{match.feature} and {match.drug} cannot be tested in any other screen."
        return f"No other screen has {match.drug}, by any name that is known for it."
    if not (confirming := [name for name in (NEW, SAME) if name in pools]):
        return "No other screen adds measurements that could confirm it. The table says why."
    screens = evidence.confirming
    place = screens[0].name if len(screens) == 1 else f"{len(screens)} other screens"
    if not passes(here.estimate.p):
        return _undiscovered(pools, confirming, place)
    direction = 1 if here.estimate.effect > 0 else -1
    agrees = {name: direction * _side(pools[name]) for name in confirming}
    claims = {
        name: f"{_CLAIMS[agrees[name]][name]} {_lines(name, pools[name])}" for name in confirming
    }
    claims.setdefault(NEW, "has not been tested on new lines")
    good = [claim for name, claim in claims.items() if agrees.get(name) == 1]
    rest = [claim for claim in claims.values() if claim not in good]
    told = ", but ".join(", and ".join(part) for part in (good, rest) if part)
    return f"In {place}, the association {told}."


def _undiscovered(pools: Mapping[str, Pool], confirming: Sequence[str], place: str) -> str:
    if shown := [name for name in confirming if _side(pools[name])]:
        pool = pools[shown[0]]
        found = f"{'positive' if pool.effect > 0 else 'negative'} on {_lines(shown[0], pool)}"
        return f"This panel alone does not show it, but in {place} the association is {found}."
    together = f"{counted(pools[ALL].screens, 'screen')} together"
    if _side(pools[ALL]):
        return f"This panel alone does not show it, but {together} do {_numbers(pools[ALL])}."
    return f"The association was not shown here, nor in {together} {_numbers(pools[ALL])}."


def _lines(name: str, pool: Pool) -> str:
    lines = "new cell lines" if name == NEW else "of the same lines, measured again"
    return f"{pool.n:,} {lines} {_numbers(pool)}"


def _side(pool: Pool) -> int:
    return (pool.low > 0) - (pool.high < 0)


def _numbers(pool: Pool) -> str:
    """Where nothing was shown, the interval tells whether anything could have been."""
    reach = "" if _side(pool) else f", {interval(pool.low, pool.high)}"
    return f"(r\xa0=\xa0{signed(pool.effect)}{reach})"
