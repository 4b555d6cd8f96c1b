"""Finds columns without any value. pandas stores those as floats, whatever other files hold."""

from collections.abc import Collection, Sequence

import pyarrow as pa

from daskdedup.files.batch import Origin
from daskdedup.files.concurrency import SCANS, concurrently
from daskdedup.files.formats import Layout
from daskdedup.files.read.partitions import FilePart
from daskdedup.files.storage.file import File


def without_blank_types(
    files: Sequence[File],
    layouts: Sequence[Layout],
    origins: Sequence[Origin],
    schemas: Sequence[pa.Schema],
    named: Collection[str],
) -> list[pa.Schema]:
    """The files' schemas, with the null type for each column of floats that has no value.

    A column is searched only if floats would conflict with its type in another file. That may be so
    for all `named` columns if some files are JSON, since their types there are not known yet.
    """
    numbers = pa.types.is_floating, pa.types.is_integer, pa.types.is_null
    fields = {field for each in set(map(pa.struct, schemas)) for field in each}
    others = {field.name for field in fields if not any(test(field.type) for test in numbers)}
    if not all(origin.format and origin.format.has_header for origin in origins):
        others.update(named)
    doubtful = others & {field.name for field in fields if pa.types.is_floating(field.type)}

    def retyped(number: int) -> pa.Schema:
        schema = schemas[number]
        parts = [FilePart(files[number], span, origins[number]) for span in layouts[number].spans]
        if not parts[0].format.has_header:  # inference gives floats only to a column with values
            return schema
        for index, field in enumerate(schema):
            if field.name in doubtful and pa.types.is_floating(field.type):
                only = pa.schema([field])
                values = (batch.table[0] for part in parts for batch in part.read(only, only))
                blank = True  # for a damaged file, whose types must not conflict with others'
                with files[number].skipping_damage():
                    blank = all(each.is_null(nan_is_null=True).to_numpy().all() for each in values)
                if blank:
                    schema = schema.set(index, pa.field(field.name, pa.null()))
        return schema

    return concurrently(retyped, range(len(files)), SCANS) if doubtful else list(schemas)
