"""A task's key is the same wherever its result would be, and changes with all that decides it."""

import json
import os
import subprocess
import sys
from textwrap import dedent
from types import ModuleType

import pytest

import daskdedup as dedup
from daskdedup.engine.graph.builder import call
from daskdedup.engine.graph.tokens import token_of
from daskdedup.engine.output.last_pass import LastPass, Products
from support.jobs import corpus, save, table_of

STEPS = [
    {"method": "exact", "column": ["text", "other"], "normalize": True, "keep": "max:id"},
    {"method": "minhash", "index": "index", "against": "other", "id_column": "id", "mark": True},
    {"method": "sentences", "group_by": "other"},
    {"method": "lines"},
    {"method": "substrings"},
    {"method": "decontaminate", "benchmarks": {"quiz": ["other", "text"]}},
]

IN_A_SCRIPT = """
import json, sys
import daskdedup as dedup

class Words:
    def __init__(self):
        self.ends = "."
    def word_tokenize(self, text):
        return text.strip(self.ends).split()

steps = [*json.loads(sys.argv[1]), {"method": "minhash", "language": Words()}]
pipeline = dedup.Job("in", steps, work_dir="work").pipeline
with pipeline.job_store() as store:
    print(pipeline.token, store.location, *pipeline.plan(store, explain=True).tasks, sep="\\n")
"""


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(table_of(corpus()[:30], other=corpus()[30:60]), "in", 3)


def keys(inputs="in", step="minhash", **options):
    """The keys of the tasks that decide and count, as a job with a work folder has them."""
    pipeline = dedup.Job(inputs, [step], **{"work_dir": "work"} | options).pipeline
    with pipeline.job_store() as store:
        LastPass(graph := pipeline.plan(store), Products())
    return set(graph.tasks)


def test_every_key_is_the_same_in_another_process():
    save(table_of(corpus()[60:90]), "other")
    dedup.write_index(dedup.read("other"), "index")
    first, second = (
        subprocess.check_output(
            [sys.executable, "-W", "ignore", "-c", IN_A_SCRIPT, json.dumps(STEPS)],
            env=os.environ | {"PYTHONHASHSEED": seed},  # which changes the order of sets
            text=True,
        ).splitlines()
        for seed in "12"
    )
    assert first == second and len(first) > 50


def test_every_key_is_the_same_under_other_credentials(s3):
    bucket = s3.bucket()
    for name in "in", "other":
        dedup.write(dedup.read("in"), f"{bucket}/{name}", storage_options=s3.options)
    dedup.write_index(dedup.read("in"), f"{bucket}/index", storage_options=s3.options)
    step = {"method": "minhash", "against": f"{bucket}/other", "index": f"{bucket}/index"}
    first, second = (
        keys(f"{bucket}/in", step, work_dir=f"{bucket}/work", storage_options=s3.options | secrets)
        for secrets in ({}, {"key": "the-next-key", "secret": "the-next-secret"})
    )
    assert first == second and len(first) > 10


@pytest.mark.parametrize(
    "option", [{"threshold": 0.71}, {"column": "other"}, {"mark": True}, {"seed": 2}], ids=str
)
def test_another_option_gives_other_keys(option):
    assert keys() == keys()
    assert keys().isdisjoint(keys(step={"method": "minhash"} | option))


def test_another_version_of_a_file_gives_other_keys():
    before = keys()
    os.utime("in/0001.parquet", (1, 1))
    assert before.isdisjoint(keys())


def test_another_partitioning_gives_other_keys(request):
    before = keys()
    request.getfixturevalue("small_tasks")
    assert dedup.read("in").npartitions == 3
    assert not before & keys()


def token_in(source, monkeypatch):
    """The token of the name `value` in a module of the user's that has this source."""
    monkeypatch.setitem(sys.modules, "mine", module := ModuleType("mine"))
    exec(f"import dataclasses, functools\n{dedent(source)}", vars(module))
    return token_of(module.value)


# In each, the 1 is what the user edits.
CODE = {
    "a constant": "def value(): return 1",
    "a default": "def value(n=1): return n",
    "a global": "N = 1\ndef value(): return [N for _ in 'a']",
    "a closure": "value = (lambda n: lambda: n)(1)",
    "a closure with an unset variable": """
        def make(n):
            return lambda: n or later
            later = 0
        value = make(1)""",
    "mutual recursion": "def value(): other()\ndef other(): value(1)",
    "a cached function": "@functools.cache\ndef load(): return 1\ndef value(): return load()",
    "a base class": "class Base:\n @property\n def n(self): return 1\nclass value(Base): pass",
    "an attribute": "class Holder: pass\nvalue = Holder()\nvalue.n = 1",
    "a slot": "class Holder: __slots__ = ['n']\nvalue = Holder()\nvalue.n = 1",
    "a held function": "class Holder: pass\ndef f(): return 1\nvalue = Holder()\nvalue.f = f",
    "a field that is not compared": """
        @dataclasses.dataclass
        class Holder:
            n: int = dataclasses.field(compare=False)
        value = Holder(1)""",
}


@pytest.mark.parametrize("source", CODE.values(), ids=CODE)
def test_a_users_code_has_another_token_only_if_it_was_edited(monkeypatch, source):
    token = token_in(source, monkeypatch)
    assert token_in(f"\n# A comment\n{dedent(source)}", monkeypatch) == token
    assert token_in(source.replace("1", "2"), monkeypatch) != token


def test_values_that_print_or_compare_alike_have_different_tokens():
    values = [1, 1.0, True, "1", b"1", [1], (1,), {1}, {1: None}, [[1]], ["a b"], ["a", "b"], None]
    values += [
        call(dict),
        call(dict, 1),
        call(dict, a=1),
        call(dict, "a", 1),
        call(dict, b=1),
        (dict, 0),
    ]
    assert len(set(map(token_of, values))) == len(values)
