"""Strip the lines that many pages share, and list them."""

import daskdedup as dedup

headlines = ["Harbour dredged", "School wins chess cup", "New bus to the airport"]
pages = [f"Home | News | Contact\n{headline}\nBack to top" for headline in headlines]

lines = dedup.LineDedup(frequency_threshold=2)
print(lines.fit(pages).text)
for line in lines.frequent_lines():
    print(f"{line.text!r} was in {line.frequency} pages.")
