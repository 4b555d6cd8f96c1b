"""The roles of a chat's messages, which data sets spell in several ways."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from daskdedup.errors import DataError

SYNONYMS = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}


def role_of(name: str) -> str:
    return SYNONYMS.get(name.lower(), name.lower())


def roles_in(options: Iterable[str]) -> frozenset[str]:
    return frozenset(role_of(role.strip()) for each in options for role in each.split(","))


def refuse_misspelt(wanted: Collection[str], found: Collection[str]) -> None:
    """Any role may be missing from some chats, but not beside one that is spelt nearly alike."""
    others = [role for role in found if role not in wanted and role.isalpha()]
    for role in sorted(role for role in wanted if role not in found and role.isalpha()):
        if near := get_close_matches(role, others, 1, cutoff=0.8):
            raise DataError(f"roles names {role!r}, but the chats have {near[0]!r}. Name that.")
