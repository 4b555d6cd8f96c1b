"""Cut a passage of three sentences wherever it comes again."""

import daskdedup as dedup

notice = "This site uses cookies. They help us count visitors. You may refuse them."
texts = [
    f"{notice} The bridge reopens in May. Repairs took two years. Tolls stay the same.",
    f"{notice} Otters are back in the river. Anglers saw a pair. The water is cleaner now.",
    notice,
]

for text, keep in zip(*dedup.sentence_dedup(texts, min_doc_words=10), strict=True):
    print(text if keep else "(dropped)")
