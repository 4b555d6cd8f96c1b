"""The page in Chromium. It runs no script, so one in a page around it takes the measurements."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import daskdedup.dataframe as dedup
from support.reports import report

MARKUP = (
    "</div></style><script>document.title='ran'</script><img src=x onerror=alert(1)> &amp; "
    "<!-- {{ 7 * 7 }} <a href='javascript:1'>" + "w" * 200
)
CONTROLS = "before \x00 \x1b[31m \u202e reversed \x85 and all that comes after them"
ARABIC = "ذهب الولد في الصباح الباكر مع أخيه الصغير ومع أصدقائه من الحي القديم إلى"
HEBREW = "הילד הלך מוקדם בבוקר עם אחיו הקטן ועם כל החברים מהשכונה הישנה אל"
CHINESE = "今天上午城里下了一场大雨河水涨得很快许多学生只好留在学校里等待家长来接他们回"
PAIRS = [
    ("eng_Latn", f"{MARKUP} first", f"{MARKUP} <b>"),
    ("eng_Latn", f"{CONTROLS} x\u200by", f"{CONTROLS} x y"),
    ("arb_Arab", f"{ARABIC} المدرسة", f"{ARABIC} المدينة"),
    ("heb_Hebr", f"{HEBREW} הים", f"{HEBREW} ההר"),
    ("cmn_Hani", f"{CHINESE}家", f"{CHINESE}去"),
]

MEASURE = """
<meta charset="utf-8"><pre></pre>
<script>
function measure(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const probe = page.head.appendChild(page.createElement("script"));
  probe.text = "document.title = 'ran'";
  probe.remove();
  const sides = () => all(".sides:first-of-type > div").map(side => side.offsetTop);
  const found = {
    title: page.title,
    tags: all("*").map(each => each.localName),
    links: all("[href], [src]").map(each => each.getAttribute("href")),
    panes: all(".text").map(pane => ({
      text: pane.textContent,
      direction: getComputedStyle(pane).direction,
      changes: [...pane.querySelectorAll("ins, del")].map(each => each.textContent),
    })),
    highlights: all("ins, del").map(each => getComputedStyle(each).backgroundColor),
    wide: sides(),
  };
  frame.width = 340;
  found.narrow = sides();
  found.overflowing = all("html, .card, .text").filter(e => e.scrollWidth > e.clientWidth).length;
  document.querySelector("pre").textContent = JSON.stringify(found);
}
</script>
<iframe src="report.html" width="1100" onload="measure(this)"></iframe>
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    if not shutil.which("chromium"):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("chromium is not on the PATH. On Debian: apt-get install chromium")
    folder = tmp_path_factory.mktemp("browser")

    def job(frame):
        frame = dedup.minhash(frame, language_column="language", threshold=0.5, mark=True)
        return dedup.lines(frame, frequency_threshold=0, group_by="<i>")

    docs = [text for _, *pair in PAIRS for text in pair]
    columns = {"language": [pair[0] for pair in PAIRS for _ in "ab"], "<i>": [MARKUP] * len(docs)}
    report(folder, docs, job, **columns)
    (folder / "measure.html").write_text(MEASURE, "utf-8")
    options = [
        "--headless",
        "--no-sandbox",  # which a container cannot give
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
        f"--user-data-dir={folder / 'profile'}",
    ]
    command = ["chromium", *options, "--dump-dom", (folder / "measure.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.S)[1]))


def pane(seen, start):
    return next(pane for pane in seen["panes"] if pane["text"].startswith(start))


def test_markup_stays_text(seen):
    assert pane(seen, "</div>")["text"] == f"{MARKUP} first"
    assert not {"script", "img", "i"} & set(seen["tags"])
    assert seen["links"] == ["#step-1", "#step-2"] * 2


def test_the_policy_stops_scripts_and_admits_the_style(seen):
    assert seen["title"] == "Deduplication report"
    assert seen["highlights"]
    assert "rgba(0, 0, 0, 0)" not in seen["highlights"]


def test_control_characters_and_invisible_differences_are_spelt_out(seen):
    assert pane(seen, "before")["text"].startswith("before ␀ ␛[31m ⟨U+202E⟩ reversed ⟨U+0085⟩")
    assert pane(seen, "before")["changes"] == ["⟨U+200B⟩"]


@pytest.mark.parametrize(
    ("start", "direction", "change"),
    [(ARABIC, "rtl", "المدرسة"), (HEBREW, "rtl", "הים"), (CHINESE, "ltr", "家")],
    ids=["Arabic", "Hebrew", "Chinese"],
)
def test_each_script_has_its_direction_and_its_own_differences(seen, start, direction, change):
    assert (pane(seen, start)["direction"], pane(seen, start)["changes"]) == (direction, [change])


def test_a_narrow_screen_stacks_the_sides_and_cuts_nothing_off(seen):
    assert seen["wide"][0] == seen["wide"][1]
    assert seen["narrow"][0] < seen["narrow"][1]
    assert seen["overflowing"] == 0
