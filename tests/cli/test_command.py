"""The command as a user meets it."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import nullcontext

import dask.dataframe as dd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datatrove.pipeline.readers import ParquetReader

import daskdedup
from daskdedup.cli.compute import Compute
from daskdedup.report.bars import Bars
from support.jobs import command, corpus, load, save, table_of

TEXT = "The ferry leaves the harbour at dawn and returns with the evening tide."


def test_minhash_writes_what_dask_pyarrow_and_datatrove_read(run, tmp_path):
    status, printed = run(
        "minhash in -o out --preset datatrove --hash-fc sha1 --no-norm-numbers --summary run.json"
    )
    keep = daskdedup.minhash_dedup(pa.array(corpus()), hash_fc="sha1", norm_numbers=False)
    expected = table_of(corpus()).filter(keep.fill_null(True))
    assert status == 0
    assert f"{300 - len(expected)}  removed" in printed
    assert os.listdir("out") and sorted(os.listdir("out")) == sorted(os.listdir("in"))
    assert pq.read_table("out") == expected
    assert dd.read_parquet("out")["id"].compute().tolist() == expected["id"].to_pylist()
    with_text = [row["id"] for row in expected.to_pylist() if row["text"]]
    assert [document.id for document in ParquetReader("out")()] == with_text
    summary = json.loads((tmp_path / "run.json").read_text())
    assert (summary["documents_in"], summary["documents_out"]) == (300, len(expected))
    assert summary["configuration"][0]["norm_config"]["norm_numbers"] is False
    assert summary["versions"]["daskdedup"] == daskdedup.__version__


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("exact --normalize --keep longest --removed gone", "clusters of duplicates"),
        ("sentences --min-doc-words 5", "sentences removed"),
        ("lines --frequency-threshold 3 --drop-empty", "Read more on our site"),
        ("minhash --threshold 0.8 --mark --id-column id", "at least 0.8 similar"),
        ("minhash --threshold 0.8 --preset datatrove", "Threshold 0.8: 9 buckets of 13 hashes"),
    ],
)
def test_the_summary_says_what_each_method_did(run, line, said):
    status, printed = run(f"{line} in -o out")
    assert (status, said in printed) == (0, True), printed


def test_quiet_prints_nothing(run):
    assert run("exact in -o out --quiet") == (0, "")


def test_json_lines_keep_their_bytes_and_compression(run, tmp_path):
    records = [
        b'{"meta": {"lang": "en", "n": 1.50},   "body": "%s"}\n' % TEXT.encode(),
        b'{"body": "%s", "meta": {"lang": "en", "n": "two"}}\n' % TEXT.encode(),
        b'{"body": "%s", "meta": {"lang": "de"}, "at": "2024-01-01"}\n' % TEXT.encode(),
    ]
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b"".join(records)))
    assert run("minhash a.jsonl.gz -o out -q --column body --group-by meta.lang") == (0, "")
    assert gzip.decompress((tmp_path / "out/a.jsonl.gz").read_bytes()) == records[0] + records[2]


def test_format_converts_both_ways(run):
    assert run("exact in -o lines -q --format jsonl") == (0, "")
    assert run("exact lines -o back -q --format parquet") == (0, "")
    assert run("exact in -o direct -q") == (0, "")
    assert load("back").to_pylist() == load("direct").to_pylist()


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("minhash nowhere -o out", "nowhere"),
        ("minhash empty -o out", "empty"),
        ("minhash damaged.parquet -o out", "damaged.parquet"),
        ("minhash in -o out --column body", "'id', 'text'"),
        ("minhash in -o out --column id", "not text"),
        ("minhash in -o out --n-grams 0", "at least 1"),
        ("minhash in -o out --ngrams 3", "--n-grams"),
        ("minhash in -o out --hash-fc md5", "sha1"),
        ("minhash in -o out --threshold nan", "above 0"),
        ("minhash in -o out --threshold 0.8 --num-buckets 14 --no-verify", "only one"),
        ("minhash in -o out --preset datatrove --language zh", "cmn_Hani"),
        ("minhash in", "--output"),
        ("minhash in -o out --column id,text", "repeat the option"),
        ("decontaminate in --benchmark in -o out", "--benchmark PATH COLUMN"),
        ("exact in -o out --removed out", "already reads or writes"),
        ("minhash in -o in/out", "lies within"),
        ("minhash in -o . --overwrite", "holds"),
        ("exact in -o out --summary out/run.json", "overlaps"),
        ("exact in -o out --summary same --report same", "overlaps"),
        ("exact in -o out --report damaged.parquet/page.html", "no folder"),
        ("exact */*.parquet -o in --overwrite", "holds"),
        ("exact in -o out --summary in/0000.parquet", "overlaps"),
        ("exact in -o out --removed out/removed", "lies within"),
        ("exact in -o out --save-index in/index", "lies within"),
        ("exact in -o out --memory-limit 1GB", "needs --workers"),
        ("exact in -o out --workers 1 --memory-limit plenty", "4GB"),
        ("exact in -o out --storage-option hunter2", "KEY=VALUE"),
        ("languages qqqqq", "No language"),
    ],
)
def test_a_mistake_gives_one_line_and_no_output(run, tmp_path, line, said):
    (tmp_path / "empty").mkdir()
    (tmp_path / "damaged.parquet").write_bytes((tmp_path / "in/0000.parquet").read_bytes()[:-20])
    status, printed = run(line)
    assert status != 0
    assert (said in printed, printed.count("\n"), "hunter2" in printed) == (True, 1, False), printed
    assert sorted(os.listdir()) == ["damaged.parquet", "empty", "in"]


def test_errors_about_an_index_or_json_name_the_cure(run, tmp_path):
    (tmp_path / "one.jsonl").write_text('{"a": "x", "text": "y"}\n')
    (tmp_path / "mac.jsonl").write_bytes(b'{"text": "x"}\r{"text": "y"}\r')
    printed = run("exact one.jsonl -o out.jsonl --save-index all/january")[1]
    assert "wrote the folder" in printed and "1  document in" in printed
    assert "is not an index for exact" in run("exact in -o out --index all/january/holders")[1]
    assert "repeat the option" in run("exact one.jsonl -o out --column a,text")[1]
    assert "CR alone" in run("exact mac.jsonl -o out")[1]
    assert "Set against_column" in run("exact in -o out --against one.jsonl --against-column b")[1]


def test_overwrite_is_needed_and_leaves_no_stale_file(run):
    assert run("exact in -o out -q") == (0, "")
    assert "--overwrite" in run("exact in/0001.parquet -o out")[1]
    assert run("exact in/0001.parquet -o out -q --overwrite") == (0, "")
    assert os.listdir("out") == ["0001.parquet"]


def test_control_characters_in_a_text_never_reach_the_terminal(run, tmp_path):
    save(table_of([f"\x1b[2J[red]menu\n{i}{i}" for i in range(9)]), tmp_path / "odd")
    printed = run("lines odd -o out")[1]
    assert ("\\x1b[2J[red]menu" in printed, "\x1b" in printed) == (True, False)


def test_text_without_spaces_needs_a_language(run, tmp_path):
    save(table_of(["渡轮清晨离开港口，傍晚随着潮水返回。"] * 3), tmp_path / "chinese")
    status, printed = run("minhash chinese -o out --preset datatrove")
    assert (status, "--language cmn_Hani" in printed) == (1, True)
    assert run("minhash chinese -o out -q --preset datatrove --language eng") == (0, "")


def test_unusable_labels_are_named_before_anything_is_signed(run, tmp_path):
    labels = ["en"] * 298 + ["klingon", "elvish"]
    save(table_of(corpus(), language=labels), tmp_path / "mixed", 3)
    status, printed = run("minhash mixed -o out --language-column language --work-dir work")
    assert (status, "klingon" in printed, "elvish" in printed) == (1, True, True)
    assert sorted(os.listdir()) == ["in", "mixed", "work"]
    assert not list(tmp_path.glob("work/*.keys"))


def test_languages_lists_codes_with_their_needs(run):
    assert "daskdedup[japanese]" in run("languages jpn_Jpan")[1]
    assert "--python-tokenizer" in run("languages kor_Hang")[1]
    assert run("languages")[1].count("\n") == len(daskdedup.languages())


def test_version_names_the_cpu_path():
    printed = command("--version", env=os.environ | {"DASKDEDUP_CPU": "portable"}).stdout
    assert f"{daskdedup.__version__} (CPU path: portable" in printed


@pytest.mark.parametrize("arguments", [["--help"], ["minhash", "--help"]])
def test_help_loads_nothing_heavy(arguments):
    line = [sys.executable, "-X", "importtime", "-m", "daskdedup", *arguments]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"dask", "pandas", "spacy"}


@pytest.mark.parametrize(
    ("options", "workers"),
    [
        ("--language de --python-tokenizer", 2),
        ("--language de --python-tokenizer --threads 2", None),
        ("", None),
    ],
)
@pytest.mark.filterwarnings("ignore::daskdedup.errors.FallbackWarning")
def test_a_tokenizer_that_holds_the_gil_gets_processes(run, monkeypatch, options, workers):
    chosen = []
    monkeypatch.setattr("dask.system.CPU_COUNT", 2)
    monkeypatch.setattr(Compute, "active", lambda self: nullcontext(chosen.append(self.workers)))
    assert run(f"minhash in/0000.parquet -o out -q {options}") == (0, "")
    assert chosen[-1] == workers


def test_a_bar_shows_the_rate_and_the_time_left(monkeypatch):
    bars, now = Bars(), 0
    monkeypatch.setattr(bars.display, "get_time", lambda: now)
    bars.input_bytes = 10**9
    bars("exact: sign", 0.5)  # what an earlier run had finished
    now = 10
    bars("exact: sign", 0.625)
    with bars.display.console.capture() as shown:
        bars.display.console.print(bars.display)
    assert "12.5 MB/s 0:00:30 left" in shown.get()
