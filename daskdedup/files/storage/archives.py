"""The file system of an archive, such as a zip or a tar file, at one version."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fsspec import AbstractFileSystem, filesystem

from daskdedup.files.storage.addresses import protocol_of
from daskdedup.files.storage.versions import Version

if TYPE_CHECKING:
    from daskdedup.files.storage.location import Location


@dataclass(frozen=True, repr=False)
class Archive:
    """Stands in for fsspec's file system of the archive, and passes every call on to it.

    A worker opens the archive anew, when it first needs it. That fails if the archive has changed.
    """

    protocol: str
    file: "Location"
    version: Version = field(compare=False)  # which also serves as each member's version
    options: Mapping[str, Any] = field(compare=False)

    @cached_property
    def opened(self) -> AbstractFileSystem:
        if self.file.cache:
            source: dict[str, Any] = {"fo": self.file.cache.copy(self.file, self.version)}
        else:
            source = {
                "fo": self.file.path,
                "target_protocol": protocol_of(self.file.fs),
                "target_options": dict(self.file.fs.storage_options),
            }
        fs = filesystem(self.protocol, **{**self.options, **source, "skip_instance_cache": True})
        self.version.require_current(self.file)
        return fs

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "opened":  # pickle and Dask probe for special methods
            raise AttributeError(name)
        return getattr(self.opened, name)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}
