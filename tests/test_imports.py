"""`import daskdedup as dedup` is all that a program needs, and costs nothing until it is used."""

import subprocess
import sys

import daskdedup as dedup
import daskdedup.dataframe
from daskdedup.methods import METHODS


def test_the_package_has_the_functions_on_frames():
    assert {"read", "write", "Job", *METHODS} <= set(daskdedup.dataframe.__all__)
    for name in daskdedup.dataframe.__all__:
        assert name in dedup.__all__ and name in dir(dedup)
        assert getattr(dedup, name) is getattr(daskdedup.dataframe, name)


def test_nothing_heavy_is_imported_until_a_name_is_used():
    code = """
import sys
import daskdedup as dedup

heavy = {"numpy", "pyarrow", "pandas", "dask", "fsspec", "spacy", "_daskdedup"}
assert "minhash" in dir(dedup) and not hasattr(dedup, "no_such_method")
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()
assert dedup.exact(["a", "b", "a"]) == ["a", "b"]
assert heavy & sys.modules.keys() == heavy - {"spacy"}
"""
    subprocess.run([sys.executable, "-c", code], check=True)
