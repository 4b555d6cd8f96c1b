"""The small files of a commit that lie outside its folders, such as the summary and the report."""

from collections.abc import Mapping

from daskdedup.errors import OutputError
from daskdedup.files.commit.lease import Lease
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location
from daskdedup.files.storage.tree import Tree


def replaced_files(files: Mapping[str, Location]) -> list[Location]:
    """Where those of `files` that are replaced are stored. A stream is only appended to."""
    return [file.resolve() for file in files.values() if not (file.local and file.is_stream)]


def as_text(content: bytes) -> str:
    """A text that `TextFiles` writes as these bytes. The journal is JSON, and cannot hold bytes."""
    return content.decode(errors="surrogateescape")


class TextFiles:
    """Changes each of `files` through its fence in `lease`.

    A stream has no fence, and neither has any file of a job that writes no folder.
    """

    def __init__(self, files: Mapping[str, Location], lease: Lease) -> None:
        self._files, self._lease = files, lease
        self._fenced = {
            key: real for key, file in files.items() if (real := file.resolve()) in lease.fences
        }

    def try_out(self) -> None:
        """Raise now if a remote store would refuse to copy or to delete."""
        for file in self._fenced.values():
            if not file.local:
                with explained(OutputError, f"Cannot write {file}"):
                    (fence := self._lease.fences[file]).open()
                    fence.try_out()
                    fence.close()

    def remove(self) -> None:
        """Remove the files of an earlier job, which would describe the wrong output."""
        for file in self._fenced.values():
            with explained(OutputError, f"Cannot replace {file}"):
                folder, name = _place_of(file)
                if entry := folder.entry(name):
                    (fence := self._lease.fences[file]).open()
                    self._lease.confirm()  # so a takeover comes later, and closes that fence
                    fence.remove(folder, {name: entry})

    def write(self, texts: Mapping[str, str]) -> None:
        for key, file in self._files.items():
            content = texts[key].encode(errors="surrogateescape")
            if real := self._fenced.get(key):
                with explained(OutputError, f"Cannot write {file}"):
                    (fence := self._lease.fences[real]).open()
                    self._lease.confirm()
                    fence.put(*_place_of(real), content)
            else:
                self._lease.confirm()
                file.write(content)


def _place_of(file: Location) -> tuple[Tree, str]:
    return Tree(file.parent), file.path.rpartition("/")[2]
