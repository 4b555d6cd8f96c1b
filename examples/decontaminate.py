"""Find the pages that hold a question of a test set, and say which."""

import dask.dataframe as dd
import pandas as pd

import daskdedup as dedup

questions = [
    "Which river flows through the most capital cities?",
    "A baker makes 48 rolls each morning and sells them in bags of 6. How many bags does she fill?",
]
pages = [
    "The Danube flows through four capital cities.",
    "Homework: a baker makes 48 rolls each morning, and sells them in bags of 6. How many bags?",
]

frame = dd.from_pandas(pd.DataFrame({"text": pages}))
marked = dedup.decontaminate(frame, benchmarks={"quiz": questions}, mark=True)
print(marked.compute().filter(like="decontaminate").to_string())
