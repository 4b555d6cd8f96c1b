import pyarrow as pa

def with_spaces(strings: pa.LargeStringArray) -> pa.LargeStringArray:
    """Each string with one space after it."""
