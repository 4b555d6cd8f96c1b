"""The runs of words in benchmark items: their index, and the search for them in documents."""
