"""What the messages of a chat say, in any of the styles that data sets use.

Every field of a message counts, except for the few that are known to be metadata. So a field that
this file has never heard of can keep two chats apart, but cannot make them look alike.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa

from daskdedup.errors import DataError
from daskdedup.inputs import nested
from daskdedup.inputs.nested import TEXT, Children, Strings
from daskdedup.inputs.roles import role_of

CONTENT = "content", "value"
# These follow the content in this order, and the other fields follow them by name. Stored indexes
# depend on the order.
FIRST_FIELDS = "reasoning_content", "reasoning", "thinking", "tool_calls", "function_call"
METADATA = frozenset(
    {
        *("id", "message_id", "call_id", "tool_call_id", "type", "status"),
        *("time", "timestamp", "created", "created_at", "create_time"),
        *("weight", "train", "loss_mask"),
    }
)
PART_METADATA = "id", "type"  # of a part of the content, or of a call, but not of its arguments
# The fields that hold or point to something other than text. Their strings are literals.
ATTACHMENT = re.compile(
    r"(input_|inline_)?(image|audio|video|file|data|source|url|path|bytes)s?(_(url|id|data|path))?"
)


def is_message(kind: pa.DataType) -> bool:
    """Whether the elements of a list are read as messages if they have this type."""
    names = set(kind.names) if pa.types.is_struct(kind) else set()
    return nested.is_json(kind) or "role" in names or {"from", "value"} <= names


@dataclass(frozen=True)
class ChatReader:
    """The choice of which roles and fields of chat messages are compared, and their reader."""

    roles: frozenset[str] = frozenset()  # if there are any, only these count
    ignored_roles: frozenset[str] = frozenset()  # otherwise all but these do
    ignored_fields: frozenset[str] = frozenset()  # besides METADATA

    def read(self, messages: pa.ChunkedArray) -> tuple[pa.LargeStringArray, Strings]:
        """Return the role of each compared string's message, and those strings themselves."""
        fields = nested.fields(messages)
        names, codes = _roles(fields, len(messages))
        _refuse_misspelt(self.roles, names)
        said = Strings.merge(self._strings(messages, fields))
        counts = [n in self.roles if self.roles else n not in self.ignored_roles for n in names]
        if not all(counts):
            said = said.filter(np.array(counts)[codes[said.owners]])
        return pa.array(names, TEXT).take(codes[said.owners]), said

    def _strings(self, messages: pa.ChunkedArray, fields: dict[str, Children]) -> Iterator[Strings]:
        def parts(name: str) -> Strings:
            return fields[name].lift(_parts(fields[name].values))

        yield nested.scalars(messages)  # in JSON, a string or a list may stand among the messages
        if lists := nested.elements(messages):
            yield lists.lift(nested.leaves(lists.values))
        counted = fields.keys() - METADATA - self.ignored_fields
        yield from (parts(name) for name in CONTENT if name in counted)
        for name in (*FIRST_FIELDS, *sorted(counted - {*CONTENT, *FIRST_FIELDS, "role", "from"})):
            if name in counted:
                yield _of_field(parts(name), name)
        if "role" in fields and "from" in counted:  # beside a role, it is a field like any other
            senders = parts("from").named("from")
            yield senders.filter(np.isin(senders.owners, parts("role").owners))


def as_json(chats: Iterable[Any]) -> pa.Array:
    """Turn chats whose Python messages have no common Arrow type into lists of JSON texts."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        return nested.scalars(pa.chunked_array([[value]])).texts[0].as_py()

    def texts(chat: Any) -> Any:
        if isinstance(chat, list | tuple | np.ndarray):
            return [json.dumps(message, default=plain) for message in chat]
        if isinstance(chat, str | bytes):  # Arrow would take it for a list of characters
            raise pa.ArrowTypeError("some rows have a string, and others do not")
        return chat

    lists = pa.array(list(map(texts, chats)), pa.large_list(TEXT), from_pandas=True)
    return lists.cast(pa.large_list(pa.json_(TEXT)))


def _roles(fields: dict[str, Children], count: int) -> tuple[list[str], nested.Positions]:
    """Return a list of role names, and for each of `count` messages its role's position there.

    `fields` has the messages' fields by name.
    """
    names, codes = [""], np.zeros(count, np.intp)
    # Where a message has several of these fields, the last one decides.
    for key, meaning in ("type", _role_of_item), ("from", role_of), ("role", role_of):
        if key in fields:
            owners, texts, _ = fields[key].lift(nested.leaves(fields[key].values))
            written = texts.view(pa.large_binary()).dictionary_encode()
            codes[owners] = len(names) + written.indices.to_numpy()
            names += (meaning(n.decode(errors="replace")) for n in written.dictionary.to_pylist())
    return names, codes


def _role_of_item(kind: str) -> str:
    """The role of a message in OpenAI's Responses format whose `type` is `kind`.

    There, calls and their outputs have a `type` in place of a role.
    """
    return "tool" if kind.endswith("_output") else "assistant"


def _parts(values: pa.ChunkedArray) -> Strings:
    """The strings in `values`, which are one field of some messages, such as `content`.

    The field may be a list of parts. The part {"type": "text", "text": "a"} gives the same string
    as a plain "a".
    """
    values = nested.unwrapped(values)
    found = [nested.scalars(values)]
    if items := nested.elements(values):
        found.append(items.lift(_parts(items.values)))
    for name, field in nested.fields(values).items():
        if name not in PART_METADATA:
            strings = field.lift(nested.leaves(field.values))
            found.append(strings if name == "text" else _of_field(strings, name))
    return Strings.merge(found)


def _of_field(strings: Strings, name: str) -> Strings:
    """The strings that were found in the field `name`, with that name before each."""
    return (strings.as_literals() if ATTACHMENT.fullmatch(name) else strings).named(name)


def _refuse_misspelt(wanted: Collection[str], found: Collection[str]) -> None:
    """Raise if a `wanted` role is not among those `found`, but one spelt nearly alike is.

    A role that is merely missing is no error, since any role may be missing from some chats.
    """
    others = [role for role in found if role not in wanted and role.isalpha()]
    for role in sorted(role for role in wanted if role not in found and role.isalpha()):
        if near := get_close_matches(role, others, 1, cutoff=0.8):
            raise DataError(f"roles names {role!r}, but the chats have {near[0]!r}. Name that.")
