"""A writer of files as the argument of a task."""

from dataclasses import dataclass, field
from typing import Generic, Protocol, Self, TypeVar
from uuid import uuid4

from daskdedup.engine.shuffle.folder import FolderStore
from daskdedup.engine.shuffle.pages import Store
from daskdedup.files.commit.staging import StagedFolder


class _Staging(Protocol):
    @property
    def folder(self) -> StagedFolder: ...


W = TypeVar("W", bound=_Staging)


@dataclass(frozen=True)
class Destination(Generic[W]):
    """A writer of output files as a task's argument, with a name for it in the task's token.

    A task that writes files can be skipped only while its files are still in the staging folder. So
    in the task's cache key, the identity of that folder stands for the writer. The folder is
    cleared, and gets a new identity, whenever a job with other settings uses it.
    """

    writer: W = field(compare=False)
    identity: str

    @classmethod
    def of(cls, writer: W, store: Store) -> Self:
        cached = isinstance(store, FolderStore)
        return cls(writer, writer.folder.identity() if cached else uuid4().hex)
