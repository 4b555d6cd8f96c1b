"""Keep the first copy of each text in a stream, whatever its case and punctuation."""

import daskdedup as dedup

seen = dedup.ExactDedup(normalize=True)
for batch in (["Mind the gap.", "Stand clear."], ["MIND THE GAP!", "All change."]):
    for text, keep in zip(batch, seen.add(batch), strict=True):
        print("keep" if keep else "drop", text)
