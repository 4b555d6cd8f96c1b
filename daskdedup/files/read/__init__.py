"""From the inputs that a user names to a corpus: its files, its columns and its partitions."""
