import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.text.languages.patterns.backtracking import Program

def find_all(
    program: Program, root: int, texts: pa.LargeStringArray
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
