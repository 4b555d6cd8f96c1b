"""An option means the same as a keyword, in a dict, in a config object, a recipe or a command."""

import copy
import json
import pickle
import shlex
from dataclasses import fields
from pathlib import Path

import pytest
from datatrove.pipeline.dedup import minhash as datatrove

import daskdedup.dataframe as dedup
from daskdedup import DedupError, MinhashConfig, OptionError, TextNormConfig
from daskdedup.dataframe.options import JobOptions
from daskdedup.dataframe.specs import SHARED, keywords_for, options_for
from daskdedup.methods import METHODS
from daskdedup.options import Options, names_of, options_of
from daskdedup.text.embedding.files import DEFAULT_MODEL
from support.files import put

# Values for the options whose declaration does not suggest one, and what else some options need.
VALUES = {
    "column": "other",
    "vector_column": "vector",
    "model": DEFAULT_MODEL,
    "roles": "user",
    "ignore_field": "mood",
    "id_column": "other",
    "group_by": "other",
    "work_dir": "work",
    "storage_options": {"anon": True},
    "against": ["more"],
    "against_column": "other",
    "index": ["index"],
    "count_column": "copies",
    "breakdown": ["other"],
    "keep": "longest",
    "language": "de",
    "language_column": "language",
    "benchmarks": {"more": ["more", "other"]},
    **{name: name for name in ("output", "removed", "report", "summary", "save_index")},
    "leaked_items": "leaked.csv",
    "shard_size": "1MB",
    "encoding": "cp1252",
    "separator": "tab",
    "header_line": 0,
    "field": "data",
    "rejected": "rejected",
    "select": ["text", "other"],
    "rename": {"other": "another"},
}
NEEDS = {
    "roles": {"column": "chat"},
    "against_column": {"against": ["more"]},
    "against_only": {"against": ["more"]},
    "explain": {"removed": "removed"},
    "index_only": {"index": ["index"]},
}


def values_of(option):
    """The default is among them, since naming it can differ from leaving it out."""
    if option.name in VALUES:
        return [VALUES[option.name]]
    if option.spec.choices:
        return list(option.spec.choices)
    if bool in option.types:
        return [True, False]
    return [option.value, option.value + 1 if isinstance(option.value, int) else option.value / 2]


def as_flags(options):
    groups = options_of(JobOptions), *map(options_for, METHODS.values())
    declared = {each.name: each for group in groups for each in group}
    for name, value in options.items():
        flag = declared[name].spec.flag or name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif name == "benchmarks":
            yield from (f"--{flag} {' '.join(each)}" for each in value.values())
        elif isinstance(value, dict):
            yield from (f"--{flag} {key}={each}" for key, each in value.items())
        else:
            yield from (f"--{flag} {each}" for each in (value if type(value) is list else [value]))


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def as_object(kind, name, value):
    """The config object in which only this option is named, or None if it is in none."""
    for each in fields(kind):
        if each.name == name:
            return kind(**{name: value})
        if isinstance(each.default, Options) and name in names_of(type(each.default)):
            return kind(**{each.name: as_object(type(each.default), name, value)})
    return None


@pytest.fixture
def settings(run, monkeypatch):
    """Gives the settings of the job that a call or a command would run, or its error."""
    row = {
        "text": ["a"],
        "url": ["a"],
        "other": ["b"],
        "vector": [[1.0]],
        "language": ["en"],
        "chat": [[{"role": "user"}]],
    }
    put(Path("corpus/a.parquet"), row)
    put(Path("more/a.parquet"), row)

    def describe(job, *_, **__):
        [step] = job.pipeline.steps
        raise OptionError(f"{job.pipeline.token} {step.settings} {job.options}")

    def settings(action):
        with monkeypatch.context() as patch:
            patch.setattr("daskdedup.dataframe.job.begin", describe)
            if isinstance(action, str):
                return run(action)[1].removeprefix("Error: ").strip()
            with pytest.raises(DedupError) as error:
                dedup.write(action(dedup.read("corpus")), dry_run=True)
            return str(error.value)

    return settings


@pytest.mark.parametrize("method", METHODS)
def test_every_option_means_the_same_in_every_form(settings, method, model):
    kind, function = METHODS[method], getattr(dedup, method)
    required = {"benchmarks": VALUES["benchmarks"]} if "benchmarks" in keywords_for(kind) else {}
    if "index" in keywords_for(kind):
        dedup.write_index([{"text": "z", "url": "z"}], "index", method)
    accepted = set()
    for option in options_for(kind):
        for value in values_of(option):
            others = required | NEEDS.get(option.name, {})
            given = others | {option.name: value}
            flags = " ".join(as_flags(given))
            keys = "".join(f"{name} = {as_toml(each)}\n" for name, each in given.items())
            Path("recipe.toml").write_text(f'[[steps]]\nmethod = "{method}"\n{keys}')
            forms = {
                "dict": lambda docs, given=given: function(docs, given),
                "command": f"{method} corpus --dry-run {flags}",
                "step": f"run corpus --dry-run --step {shlex.quote(f'{method} {flags}')}",
                "recipe": "run corpus --dry-run --recipe recipe.toml",
            }
            if option.name in [each.name for each in SHARED]:
                own = " ".join(as_flags(required))
                shared = " ".join(as_flags({k: v for k, v in given.items() if k not in required}))
                forms["shared"] = f"run corpus --dry-run --step '{method} {own}' {shared}"
            config = getattr(kind, "config", None)
            if config and (config := as_object(type(config), option.name, value)):
                forms["object"] = lambda docs, c=config, o=others: function(docs, c, **o)
            expected = settings(lambda docs, given=given: function(docs, **given))
            assert {form: settings(each) for form, each in forms.items()} == dict.fromkeys(
                forms, expected
            ), given
            accepted.update([option.name] if "'method':" in expected else [])
    assert accepted == {each.name for each in options_for(kind)}


def test_every_option_of_a_job_means_the_same_as_a_keyword_and_in_a_command(settings):
    for option in options_of(JobOptions):
        for value in values_of(option):
            given = {"output": "out"} | NEEDS.get(option.name, {}) | {option.name: value}
            expected = settings(lambda _, given=given: dedup.Job("corpus", "exact", **given).run())
            assert settings(f"exact corpus {' '.join(as_flags(given))}") == expected, given


@pytest.mark.parametrize(
    "normalize", [{"lowercase": False}, TextNormConfig(lowercase=False)], ids=["dict", "object"]
)
def test_the_options_of_the_normalisation_may_lie_in_normalize(normalize):
    texts = ["Rate: 3", "rate: 3", "Rate 3", "Rate 4"]
    expected = ["Rate: 3", "rate: 3", "Rate 4"]
    assert dedup.exact(texts, {"normalize": normalize}) == expected
    assert dedup.exact(texts, normalize=normalize) == expected


def test_a_keyword_overrides_a_dict_however_deep_each_names_the_option():
    texts = ["One two three four five", "ONE TWO THREE FOUR FIVE"]
    nested = {"norm_config": {"lowercase": False}}
    assert dedup.minhash(texts, {"lowercase": True}, **nested) == texts
    assert dedup.minhash(texts, nested, lowercase=True) == texts[:1]
    assert dedup.minhash(texts, nested, norm_config={"norm_numbers": True}) == texts


@pytest.mark.parametrize("kind", [MinhashConfig, datatrove.MinhashConfig])
def test_a_config_object_brings_only_what_was_set_in_it(kind):
    reports = [f"The profit of the year was {n} million dollars" for n in (3, 40)]
    config = kind(n_grams=5)
    for each in config, copy.deepcopy(config), pickle.loads(pickle.dumps(config)):
        assert dedup.minhash(reports, each) == reports
    alike = MinhashConfig(norm_config=TextNormConfig(norm_numbers=True))
    assert dedup.minhash(reports, pickle.loads(pickle.dumps(alike))) == reports[:1]


@pytest.mark.parametrize("name", ["test.jsonl", "held-out", "s3://bucket/test", "data/*"])
def test_a_path_is_never_taken_for_a_text(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    put(Path("held-out/test.jsonl"), '{"text": "a"}\n')
    for call in (
        lambda: dedup.exact(["a", "b"], against=[name]),
        lambda: dedup.exact(["a", "b"], {"against": [name]}),
        lambda: dedup.write([name], "out"),
    ):
        with pytest.raises(OptionError, match="could be texts or paths"):
            call()
    for against in [Path("held-out")], "held-out", [{"text": "a"}], ["a", "https://a.example/b"]:
        assert dedup.exact(["a", "b"], against=against) == ["b"]
        assert dedup.exact(["a", "b"], {"against": against}) == ["b"]


def test_a_list_of_dicts_is_a_frame_to_a_job():
    assert dedup.Job([{"text": "a"}, {"text": "a"}], ["exact"]).run()["documents_out"] == 1
