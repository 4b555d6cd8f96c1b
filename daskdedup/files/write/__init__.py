"""From batches of rows to the files of an output, which mirror the input or are even shards."""
