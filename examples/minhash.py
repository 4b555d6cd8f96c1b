"""Find near-duplicates, and see which copy stays."""

import daskdedup as dedup

story = (
    "The lighthouse on the northern cape was switched off on Friday after a century of service. "
    "Its last keeper climbed the tower once more, polished the lens and locked the door. "
    "Ships now steer by satellite, and the building is to become a museum."
)
texts = [story, "Plums ripen late this year, say growers in the valley.", f"{story} Share this."]

index = dedup.MinHashDedup()
print(index.fit(texts))
for kept, *removed in index.clusters():
    print(f"Document {kept} stays in place of {removed}.")
