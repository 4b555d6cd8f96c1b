import pyarrow as pa

def encode(texts: tuple[str, ...]) -> pa.LargeStringArray:
    """The strings in UTF-8. A lone surrogate raises UnicodeEncodeError."""
