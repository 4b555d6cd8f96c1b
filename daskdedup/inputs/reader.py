"""Turns a table of rows into the documents that a method works on."""

from dataclasses import dataclass, replace

import pyarrow as pa

from daskdedup.inputs.columns import Column
from daskdedup.inputs.row_text import RowText
from daskdedup.inputs.values import groups_of, texts_of
from daskdedup.inputs.vectors import RowVector
from daskdedup.methods.core.documents import Documents, Rows


@dataclass(frozen=True)
class DocumentReader:
    """The columns from which a step takes each row's text or vector, group and language."""

    content: RowText | RowVector
    group_by: Column | None = None
    language_column: Column | None = None

    def read(self, table: pa.Table, numbers: Rows, validated: bool) -> Documents:
        """Turn the rows of `table` into documents with these `numbers`.

        `validated` says that the table's strings are already known to be UTF-8.
        """
        documents = replace(self.content.documents(table, validated), numbers=numbers)
        if self.group_by:
            documents = replace(documents, groups=groups_of(self.group_by, table))
        if self.language_column:
            labels = texts_of(self.language_column, table).fill_null("")
            documents = replace(documents, languages=labels)
        return documents
