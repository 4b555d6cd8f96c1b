"""Opens files of which only some fields are read, such as a benchmark's or those of `against`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

from daskdedup.errors import DataError, OptionTypeError
from daskdedup.files import formats
from daskdedup.files.errors import MissingColumnError, NeedsOptionError
from daskdedup.files.formats import FileType
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.read.cards import CARD
from daskdedup.files.read.corpus import Corpus
from daskdedup.files.read.listing import list_files
from daskdedup.files.read.options import ReadOptions
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import FileSizes
from daskdedup.files.storage.location import StorageOptions, Url, locate_all
from daskdedup.files.tables import paths
from daskdedup.options import build, resolve

OWN_OPTIONS = (
    "A job's options for reading hold for against and the benchmarks too. In Python or a recipe, "
    'each can have its own, as in {"path": "a.csv", "encoding": "cp1252"}.'
)
NO_OPTIONS = (
    "This command has no options for reading. So change these files, or convert them in Python: "
    "write(read(PATH, OPTIONS), NEW, format='parquet')."
)


@dataclass(frozen=True)
class OtherFiles:
    urls: Sequence[Url]
    options: ReadOptions | None = None  # their own, which replace all of the job's

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a path, a list of paths, or a dict with either as `path` and options for reading."""
        options = None
        if isinstance(given, Mapping):
            others = dict(given)
            if not isinstance(given := others.pop("path", None), str | PathLike | list | tuple):
                raise OptionTypeError(
                    "A dict for against or a benchmark needs a 'path', beside any options for "
                    "reading. To give rows, pass a frame or a list of dicts."
                )
            options = resolve(ReadOptions, others)
        return cls(given if isinstance(given, list | tuple) else [given], options)

    def open(
        self,
        fields: Sequence[str],
        inherited: ReadOptions | None,
        storage_options: StorageOptions,
        sizes: FileSizes,
        option: str = "the column",
    ) -> Corpus:
        """Open them to read `fields`, which an error says come from `option`.

        `inherited` has the options of the job's input, or is None for a command that has none.
        """
        options = self.options or inherited or ReadOptions()
        format, fallback, rename = options.input_format, None, options.rename or {}
        if not self.options:
            format, fallback = self._inherited_format(format, storage_options), format
            # The files may have the old name on purpose, as `against_column` can say.
            tops = {*fields, *(each.partition(".")[0] for each in fields)}
            rename = {old: new for old, new in rename.items() if new in tops and old not in tops}
        try:
            corpus = open_corpus(
                self.urls,
                format=format,
                fallback_format=fallback,
                rename=rename,
                options=build(TextOptions, vars(options)),
                storage_options=storage_options,
                records=fields,
                test_first=False,
                sizes=sizes,
            )
            corpus.require_of_doubtful(fields)
            if set(fields) <= set(paths(corpus.schema)):  # otherwise the caller says what to name
                corpus.require(fields)
        except MissingColumnError as error:
            raise DataError(f"{error.cause} Set {option} to a name that every file has.") from None
        except NeedsOptionError as error:
            raise DataError(f"{error} {OWN_OPTIONS if inherited else NO_OPTIONS}") from None
        return corpus

    def _inherited_format(self, name: str | None, storage_options: StorageOptions) -> str | None:
        """The input's format if that has one document a file, and these are not mostly tables.

        Such a format takes every file, whatever its name. Any other only serves as a fallback.
        """
        if name is None or not (format := formats.named(name)).one_document:
            return None
        files = list_files(locate_all(self.urls, storage_options), format).files
        tables = sum(file.size for path, file in files.items() if FileType.of(path).formats)
        others = sum(file.size for file in files.values() if file.location.name != CARD) - tables
        return None if tables > others else name
