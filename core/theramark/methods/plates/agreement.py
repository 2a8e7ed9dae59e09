"""How far a plate lies from the plates that repeat it."""

import numpy as np
import pandas as pd

# A plate disagrees if it is off by this much viability, and by this multiple of its wells' noise.
LEAST_GAP, _NOISE_MULTIPLE = 0.15, 2
_FEWEST_SHARED = 5
_LOWEST, _HIGHEST = 0.0, 1.5


def replicate_gaps(treated: pd.DataFrame, noise: "pd.Series[float]") -> pd.DataFrame:
    """By culture: `replicate_gap`, the root mean square difference, and `disagrees`.

    `treated` has culture, content (a number for line, drugs and doses), level and is_used. `noise`
    is each culture's vehicle CV. A plate is compared with the median of three or more plates, or
    with the other of two. Left-out plates are compared, but are no reference.
    """
    treated = treated.assign(level=treated["level"].clip(_LOWEST, _HIGHEST)).dropna(subset="level")
    own = treated.groupby(["content", "culture"], as_index=False).agg(
        level=("level", "mean"), wells=("level", "size"), is_used=("is_used", "any")
    )
    # Noise grows with the signal.
    own["variance"] = (own["culture"].map(noise.fillna(0)) * own["level"]) ** 2 / own["wells"]
    used = own[["level", "variance"]].where(own["is_used"]).groupby(own["content"])
    plates, median = used["level"].transform("count"), used["level"].transform("median")
    # Of two plates, each lies halfway to their median.
    gap = (own["level"] - median) * np.where(own["is_used"] & (plates == 2), 2, 1)
    squares = pd.DataFrame(
        {"gap": gap**2, "noise": own["variance"] + used["variance"].transform("median")}
    )
    shared = squares[plates > own["is_used"]].groupby(own["culture"])
    typical = shared.mean()[shared.size() >= _FEWEST_SHARED].reindex(noise.index) ** 0.5
    disagrees = typical["gap"] > np.maximum(LEAST_GAP, _NOISE_MULTIPLE * typical["noise"])
    return pd.DataFrame({"replicate_gap": typical["gap"], "disagrees": disagrees})
