"""Which server a file system talks to. One path may name another file on each server."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from fsspec import AbstractFileSystem

# How to ask each client for its endpoint, which may come from the environment or from a profile.
ENDPOINTS: dict[str, Callable[[Any], str]] = {
    "s3": lambda fs: fs.s3.meta.endpoint_url,
    "gs": lambda fs: fs.base,
    "abfs": lambda fs: fs.service_client.primary_hostname,
    "hf": lambda fs: fs.endpoint,
    "file": lambda fs: "",
}
CREDENTIAL = re.compile(r"key|secret|token|pass|credential|auth|cookie", re.IGNORECASE)


def protocol_of(fs: AbstractFileSystem) -> str:
    """The first of a file system's names, such as "s3" for s3a://."""
    return str(fs.protocol if isinstance(fs.protocol, str) else fs.protocol[0])


def address_of(fs: AbstractFileSystem) -> tuple[str, Any]:
    """The protocol and the server. It stays the same when credentials are renewed.

    For other protocols than those in `ENDPOINTS`, any option but a credential may choose the
    server. A secret can have any name, so the result must be hashed before it is shown or stored.
    """
    protocol = protocol_of(fs)
    if protocol in ENDPOINTS:
        return protocol, ENDPOINTS[protocol](fs)
    return protocol, (fs.storage_args, _without_credentials(fs.storage_options))


def _without_credentials(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    names = sorted((name for name in value if not CREDENTIAL.search(str(name))), key=str)
    return [(name, _without_credentials(value[name])) for name in names]
