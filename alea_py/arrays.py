"""Names for the kinds of NumPy array that flow through the package."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = np.ndarray  # where the type of the entries depends on the model
Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

# One number for all the draws of a block, or one for each.
Numbers: TypeAlias = float | Floats
