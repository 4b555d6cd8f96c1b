"""Small folders of plain bytes, written through a commit."""

import pytest

from daskdedup.files.commit.staging import StagedFolder
from daskdedup.files.storage.location import locate
from support.files import commit, names_in

NEW = {"a.bin": b"new a", "sub/b.bin": b"new b"}
OLD = {"a.bin": b"old a", "z.bin": b"old z"}


def folder_at(url, overwrite=False, options=None):
    return StagedFolder(locate(url, options), overwrite=overwrite, replaceable=is_data)


def is_data(name):
    return name.endswith((".bin", ".parquet", ".gz"))


def stage(folder, content=NEW):
    files = []
    for name, data in content.items():
        with folder.create(name, files) as stream:
            stream.write(data)
    return files


def write(url, content=NEW, *, overwrite=False, then=lambda: None, options=None, **keywords):
    """`then` is called when the work is done, just before the commit."""
    folder = folder_at(url, overwrite, options)

    def work():
        files = stage(folder, content)
        then()
        return files

    commit(folder, work, **keywords)


def content_of(folder):
    return {name: (folder / name).read_bytes() for name in names_in(folder)}


def no_work():
    pytest.fail("The work was started")
