"""The secrets that come with a URL: which service gets each option, and what may be shown.

An option belongs to one protocol, as `{"s3.anon": True}` or `{"s3": {"anon": True}}`. The prefix
may be left out where only one remote protocol is in use.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fsspec.registry import known_implementations, registry

from daskdedup.errors import OptionError, did_you_mean

ON_THIS_MACHINE = {"file", "local", "memory"}


def without_credentials(text: str | os.PathLike[str]) -> str:
    """Drop the user, the password and the query from every URL in `text`."""
    # A password may hold a slash, but what follows "host:8080/" is a path, and "::" starts the
    # next link of a chain.
    text = re.sub(
        r"(?<=://)(?:[^/\s:\[]*:(?!\d+/|:\w+(?:://|::))\S*|[^/\s]*)@", "", os.fspath(text)
    )
    return re.sub(r"(\bhttps?://[^\s?]*)\?[^\s'\"/]*=[^\s'\"]*", r"\1", text)


def escaped(path: str) -> str:
    """The path as valid Unicode, in which a byte that is not UTF-8 appears as `\\xe9`."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def protocols_of(url: str | os.PathLike[str]) -> list[str]:
    """The protocols in a chain like `simplecache::s3://...`, outermost first. A path has none."""
    links = os.fspath(url).split("::")
    if not ("://" in links[0] or (len(links) > 1 and _is_protocol(links[0]))):
        return []
    return [
        link.partition("://")[0] if "://" in link or _is_protocol(link) else "file"
        for link in links
    ]


def refuse_ambiguous(options: Mapping[str, Any] | None, *values: Any) -> None:
    """Raise, before anything is sent, if an option could reach two services.

    `values` are paths and URLs, in any nesting of lists, tuples and dicts. Others are passed over.
    """
    _by_protocol(options, _urls_among(values))


def options_for(url: str, options: Mapping[str, Any] | None) -> dict[str, dict[str, Any]]:
    """The storage options for each protocol in `url`. Options for other protocols are left out."""
    prefixed = _by_protocol(options, [url])
    return {protocol: _of(protocol, prefixed) for protocol in protocols_of(url)}


def _by_protocol(
    options: Mapping[str, Any] | None, urls: Iterable[str | os.PathLike[str]]
) -> dict[str, dict[str, Any]]:
    """Sort the options by protocol. One without a prefix goes to the protocol of `urls`."""
    prefixed: dict[str, dict[str, Any]] = {}
    bare = {}
    for key, value in (options or {}).items():
        protocol, dot, name = key.partition(".")
        if dot and not _is_protocol(protocol):
            raise OptionError(
                f"The storage option {key!r} starts with no known protocol."
                + did_you_mean(protocol, known_implementations)
            )
        if dot or (_is_protocol(key) and isinstance(value, Mapping)):
            prefixed.setdefault(protocol, {}).update({name: value} if dot else value)
        else:
            bare[key] = value
    if bare:
        chains = [chain for url in urls if (chain := protocols_of(url))]
        _refuse_several_services(chains, next(iter(bare)))
        for outermost in {chain[0] for chain in chains}:  # as fsspec does
            prefixed[outermost] = bare | _of(outermost, prefixed)
    return prefixed


def _urls_among(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | Mapping):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _urls_among(each)


def _refuse_several_services(chains: Iterable[list[str]], key: str) -> None:
    remote = {
        _service(chain[-1]): chain[-1] for chain in chains if chain[-1] not in ON_THIS_MACHINE
    }
    if len(remote) > 1:
        names = sorted(remote.values())
        raise OptionError(
            f"The storage option {key!r} would be sent to {' and '.join(names)}. Say which it is "
            f"for: write it as {' or '.join(f'{name}.{key}' for name in names)}."
        )


def _of(protocol: str, prefixed: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {
        name: value
        for prefix, options in prefixed.items()
        if _service(prefix) == _service(protocol)
        for name, value in options.items()
    }


def _service(protocol: str) -> str:
    """A name that all aliases of a protocol share, such as gs and gcs. No client is imported."""
    return str(known_implementations.get(protocol, {}).get("class", protocol))


def _is_protocol(name: str) -> bool:
    return name in known_implementations or name in registry
