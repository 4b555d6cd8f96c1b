"""Thai needs no home folder, although PyThaiNLP makes a folder there when it is imported."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, daskdedup
before = dict(os.environ)
text = "ฉันชอบกินข้าวผัดกับไข่ดาวทุกวันตอนเช้า เขาไปโรงเรียนด้วยรถประจำทางสายเก่า"
assert list(daskdedup.minhash_dedup([text, text], language="tha")) == [True, False]
daskdedup.sentence_dedup([text, text], language="tha")
assert not [name for name in os.environ.keys() - before.keys() if "THAI" in name]
"""


@pytest.mark.parametrize(
    ("home", "settings"),
    [("file/home", {}), ("missing", {}), ("file/home", {"PYTHAINLP_READ_MODE": "1"})],
    ids=["cannot be made", "missing", "with PyThaiNLP's older setting"],
)
def test_thai_works_and_writes_nothing_to_the_home_folder(tmp_path, home, settings):
    (tmp_path / "file").touch()  # not even root can make a folder within a file
    others = {name: value for name, value in os.environ.items() if "PYTHAINLP" not in name}
    environment = others | settings | {"HOME": tmp_path / home}
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
    assert os.listdir(tmp_path) == ["file"]
