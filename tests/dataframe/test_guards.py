"""What keeps a job from deleting its input, leaking a secret or wasting its work."""

import json
import os
import shlex
import signal
from functools import partial

import dask.dataframe as dd
import pyarrow.parquet as pq
import pytest

import daskdedup.dataframe as dedup
from daskdedup.engine.run import runtime
from daskdedup.errors import OptionError, OutputError
from daskdedup.files.commit.replacement import Replacement
from support.faults import fail
from support.files import names_in, put
from support.folders import no_work

SET_HANDLER = signal.signal
FRAMES = {
    "plain": lambda frame: frame,
    "optimized": lambda frame: frame.optimize(),
    "derived": lambda frame: frame[frame.text != ""][["text"]].assign(n=1).optimize(),
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / "data/in/a.parquet", {"text": ["a b c d e f"] * 2, "id": [1, 2]})
    os.symlink("data", "link")


@pytest.mark.parametrize("reader", [dedup.read_parquet, dd.read_parquet])
@pytest.mark.parametrize("kind", FRAMES)
def test_to_parquet_cannot_delete_the_input(tmp_path, reader, kind):
    frame = FRAMES[kind](dedup.exact(reader("data/in")))
    for target in (
        "data/in",
        "data/in/../in",
        "link/in",
        "data",
        f"simplecache::{tmp_path}/link/in",
    ):
        with pytest.raises(ValueError, match="Cannot overwrite a path that you are reading"):
            frame.to_parquet(target, overwrite=True)
    assert names_in(tmp_path / "data") == ["in/a.parquet"]
    for _ in range(2):
        frame.to_parquet("data/inner", overwrite=True)
    assert len(pq.read_table("data/inner")) == 1


def test_to_parquet_cannot_delete_the_input_on_s3(s3):
    s3.fs.put_file("data/in/a.parquet", key := f"{(url := s3.bucket())}/in/a.parquet")
    frame = dedup.read_parquet(f"simplecache::{url}/in", storage_options={"s3": s3.options})
    with pytest.raises(ValueError, match="Cannot overwrite"):
        frame.optimize().to_parquet(f"{url}/in", overwrite=True, storage_options=s3.options)
    assert s3.fs.exists(key)


@pytest.mark.parametrize(
    "arguments",
    [
        "exact {web}/a.jsonl -o {s3}/out",
        "exact {s3}/in -o out --summary {web}/s.json",
        "exact {web}/a.jsonl -o out --work-dir {s3}/work",
        "run {s3}/in -o out --recipe {web}/recipe.toml",
        "run {web}/a.jsonl -o out --step 'exact --index {s3}/index'",
        "exact {s3}/in -o out --against {web}/a.jsonl",
        "decontaminate {s3}/in -o out --benchmark {web}/a.jsonl question",
        "signatures {web}/a.jsonl -o {s3}/out",
    ],
)
def test_an_option_without_a_prefix_is_sent_to_neither_of_two_services(run, s3, arguments):
    arguments = arguments.format(web=s3.options["endpoint_url"], s3=s3.bucket())
    options = " ".join(f"--storage-option={key}={value}" for key, value in s3.options.items())
    before = s3.requests()
    status, message = run(f"{arguments} {options}")
    assert (status, s3.requests()) == (1, before)
    assert "write it as http.endpoint_url or s3.endpoint_url" in message


def test_options_with_prefixes_serve_two_protocols(run, s3):
    url, options = s3.bucket(), [f"--storage-option=s3.{k}={v}" for k, v in s3.options.items()]
    s3.fs.put_file("data/in/a.parquet", f"{url}/a.parquet", ACL="public-read")
    web = f"{s3.options['endpoint_url']}/{url[5:]}/a.parquet"
    options.append("--storage-option=hf.token=secret")
    assert run(f"exact {web} -o {url}/out -q {shlex.join(options)}") == (0, "")
    assert s3.fs.find(f"{url}/out") == [f"{url[5:]}/out/a.parquet"]


def test_python_refuses_an_option_for_two_services_too(s3):
    web, url, frame = s3.options["endpoint_url"], s3.bucket(), dedup.read_parquet("data/in")
    for call, urls in [
        (dedup.read_parquet, {"path": [f"{web}/a.parquet", url]}),
        (dedup.write, {"frame": frame, "path": url, "report": f"{web}/r.html"}),
        (dedup.exact, {"frame": frame, "index": web, "work_dir": url}),
    ]:
        with pytest.raises(OptionError, match="would be sent to http and s3"):
            call(**urls, storage_options=s3.options)


def test_renewed_credentials_and_another_spelling_complete_the_commit(s3, monkeypatch):
    url = s3.bucket()

    def run(path, secret):
        step, options = {"method": "exact", "work_dir": f"{url}/work"}, {"secret": secret}
        return dedup.Job("data/in", [step], output=path, storage_options=s3.options | options).run()

    with monkeypatch.context() as patch, pytest.raises(OutputError, match="finished and kept"):
        patch.setattr(Replacement, "await_files", lambda _: fail())
        run(f"{url}/out", "expired")
    monkeypatch.setattr(runtime, "compute", lambda *_: no_work())
    assert run(f"s3a://{url[5:]}/out/", "renewed")["documents_out"] == 1


COMMANDS = [
    "minhash data/in -o out --removed removed --summary s.json --report r.html",
    "signatures data/in -o out",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_only_the_same_command_completes_a_commit(run, tmp_path, monkeypatch, command):
    with monkeypatch.context() as patch:
        patch.setattr(Replacement, "await_files", lambda _: fail())
        assert run(command)[0] == 1
    monkeypatch.setattr(runtime, "compute", lambda *_: no_work())
    assert "cannot complete it" in run(f"{command} --n-grams 3")[1]
    assert run(f"{command} --threads 1")[0] == 0
    assert not [name for name in names_in(tmp_path) if "daskdedup" in name]
    if "--summary" in command:
        assert json.loads((tmp_path / "s.json").read_text())["documents_out"] == 1
        assert "</html>" in (tmp_path / "r.html").read_text()


def test_a_commit_is_not_completed_for_input_that_has_changed(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Replacement, "await_files", lambda _: fail())
        assert run("exact data/in -o out")[0] == 1
    os.utime("data/in/a.parquet", (1, 1))
    assert "cannot complete it" in run("exact data/in -o out")[1]


@pytest.mark.parametrize(
    ("step", "signals", "status", "said", "written"),
    [
        ("prepare", 1, 130, "No output was finished", False),
        ("put_markers", 1, 0, "The output is complete", True),
        ("put_markers", 2, 130, "Run the same command again", False),
    ],
)
def test_sigterm_gives_a_true_message(
    request, run, monkeypatch, step, signals, status, said, written
):
    original = getattr(Replacement, step)

    def interrupted(*arguments):
        for _ in range(signals):
            signal.raise_signal(signal.SIGTERM)
        original(*arguments)

    monkeypatch.setattr(signal, "signal", SET_HANDLER)  # which `run` has disabled
    request.addfinalizer(partial(SET_HANDLER, signal.SIGTERM, signal.getsignal(signal.SIGTERM)))
    monkeypatch.setattr(Replacement, step, interrupted)
    ended, message = run("exact data/in -o out --summary s.json")
    assert ended == status
    assert said in message
    assert os.path.exists("out/a.parquet") == os.path.exists("s.json") == written


def test_a_summary_that_cannot_be_stored_is_refused_before_the_work(s3):
    with pytest.raises(OutputError, match=r"Cannot write s3://absent/s\.json"):
        dedup.write(
            dedup.read_parquet("data/in"),
            "out",
            summary="s3://absent/s.json",
            storage_options=s3.options,
            progress=lambda *_: no_work(),
        )


@pytest.mark.parametrize("method", [dedup.sentences, dedup.substrings])
def test_one_long_leaked_row_among_short_ones_is_no_overlap(method):
    leaked = " ".join(f"Sentence number {i} of the story is here." for i in range(2000))
    short = [f"Row {i}." for i in range(999)]
    assert method([*short, leaked], against=[leaked]) == short
