"""When a fit takes no more components, and what counts as rounding."""

MOST_COMPONENTS = 10
# An error that changes by less than this has not fallen; rounding must not choose the model.
FALLEN = 1 - 1e-9
# Squared size of a residual, relative to the largest possible, below which a fit is complete.
CONVERGED = 1e-20
# Curvature, relative to the largest, below which a direction lies outside the lines' span.
FLAT = 1e-13
# The recurrence makes each residual orthogonal to the two before it. Later ones drift.
FIRST_DRIFTING = 3
