"""The roles of a chat's messages, which data sets spell in several ways."""

from collections.abc import Iterable

SYNONYMS = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}


def role_of(name: str) -> str:
    return SYNONYMS.get(name.lower(), name.lower())


def roles_in(options: Iterable[str]) -> frozenset[str]:
    return frozenset(role_of(role.strip()) for each in options for role in each.split(","))
