"""How an index stores the keys of a method. docs/index-format.md describes the files."""

from dataclasses import dataclass

from daskdedup.methods.core.stages import KeyLayout, Values


@dataclass(frozen=True, kw_only=True)
class Indexed:
    """How an index stores one method's keys: their layout, file names and precision."""

    layout: KeyLayout
    file: str  # the path of a file of keys, to be formatted with `bucket` and `name`
    hash_bits: int = 64  # how much of each column of a hash is stored
    # A pattern for the files of keys in an index of datatrove's. It may have a group `bucket`.
    datatrove_file: str | None = None
    tokenized: bool = False  # whether the keys depend on a language's tokenizer
    # For a method that verifies its matches: what the index stores of each document for that
    # purpose. Such an index holds only the documents that were kept.
    summaries: Values | None = None
