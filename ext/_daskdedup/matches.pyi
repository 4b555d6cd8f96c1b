import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.text.patterns import Program

def find_all(
    program: Program, root: int, texts: pa.LargeStringArray
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The matches of `finditer`, as rows of start and end in bytes, and each text's first row.

    A BACKWARD pattern gives one match at most: the longest that ends with the text.
    """
