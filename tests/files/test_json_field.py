"""JSON files that are one object, with the records in one of its fields."""

import gzip
import json

import pytest

import daskdedup as dedup
from daskdedup.errors import DataError
from support.files import put
from support.sizes import file_sizes

RECORDS = [{"text": "a]"}, {"text": "b", "n": 1}, {"text": "a]"}]
WHOLE = {"version": 1.5, "note": "x" * 70_000, "other": [[]], "data": RECORDS, "end": {"data": []}}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("options", [{}, {"input_format": "json"}, {"select": "text"}])
def test_the_other_fields_stay_around_the_records(tmp_path, indent, options):
    source = put(tmp_path / "a.json.gz", gzip.compress(json.dumps(WHOLE, indent=indent).encode()))
    with file_sizes(batch_bytes=16):
        dedup.Job(source, "exact", field="data", output=tmp_path / "out", **options).run()
    kept = [{"text": "a]"}, {"text": "b"}] if "select" in options else RECORDS[:2]
    written = json.loads(gzip.decompress((tmp_path / "out/a.json.gz").read_bytes()))
    assert list(written.items()) == list((WHOLE | {"data": kept}).items())


def test_the_field_may_be_nested_and_other_files_are_read_as_ever(tmp_path):
    put(tmp_path / "a.json", "\ufeff" + json.dumps({"a": 1, "b": {"c.d": RECORDS}}))
    put(tmp_path / "b.json", json.dumps(RECORDS))
    put(tmp_path / "c.json", "\n".join(map(json.dumps, RECORDS)))
    put(tmp_path / "d.json", json.dumps({"b": {"c.d": []}}))
    assert list(dedup.read(tmp_path, field="b.c.d").compute().text) == ["a]", "b", "a]"] * 3


@pytest.mark.parametrize("indent", [None, 2])
def test_without_the_option_the_error_names_it(tmp_path, indent):
    source = put(tmp_path / "a.json", json.dumps(WHOLE, indent=indent))
    with pytest.raises(DataError, match="its field 'data', name that with --field"):
        dedup.Job(source, "exact")


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ('{"rows": [{"text": "a"}]}', "has no field 'data'.*It has 'rows'"),
        ('{"data": 5}', "no array of objects in its field 'data'"),
        ('{"a": tru, "data": []}', "not one valid JSON object"),
        ('{"data": [{"text": "a"}], "b": ', "not one valid JSON object"),
    ],
)
def test_a_file_without_such_records_is_refused(tmp_path, content, error):
    with pytest.raises(DataError, match=error):
        dedup.read(put(tmp_path / "a.json", content), field="data")
