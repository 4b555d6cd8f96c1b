"""Input from the Hugging Face Hub, at the commit that its revision named when it was listed.

A commit never changes. So workers fetch by URL, and spend none of the Hub's rate limit on listings.
"""

from dataclasses import dataclass, replace
from typing import Self

from daskdedup.files.storage import remote
from daskdedup.files.storage.location import Location


def on_hub(location: Location) -> bool:
    """Whether this is in one of the Hub's repositories. Its buckets have no commits."""
    return location.fs.protocol == "hf" and not location.path.startswith("buckets/")


def root_of(location: Location) -> Location:
    """The top folder of the repository that holds `location`, with any revision that it names."""
    inner = location.fs.resolve_path(location.path).path_in_repo
    return replace(location, path=location.path.removesuffix(inner).rstrip("/"))


@dataclass(frozen=True)
class Snapshot:
    """A repository at one commit. To pin a location is to put that commit into its path."""

    root: Location
    repo_type: str
    repo_id: str
    commit: str

    @classmethod
    def of(cls, root: Location) -> Self:
        from huggingface_hub import HfApi

        repo = root.fs.resolve_path(root.path)
        found = HfApi(endpoint=root.fs.endpoint, token=root.fs.token).repo_info(
            repo.repo_id, revision=repo.revision, repo_type=repo.repo_type, expand=["sha"]
        )
        return cls(root, repo.repo_type, repo.repo_id, str(found.sha))

    @property
    def _pinned(self) -> str:
        return f"{self.root.path.partition('@')[0]}@{self.commit}"

    def pin(self, location: Location) -> Location:
        return replace(location, path=location.path.replace(self.root.path, self._pinned, 1))

    def unpin(self, location: Location) -> Location:
        return replace(location, path=location.path.replace(self._pinned, self.root.path, 1))

    def url(self, pinned: Location) -> str:
        from huggingface_hub import hf_hub_url

        url: str = hf_hub_url(
            self.repo_id,
            pinned.path.removeprefix(f"{self._pinned}/"),
            repo_type=self.repo_type,
            revision=self.commit,
            endpoint=self.root.fs.endpoint,
        )
        return url


def read_range(location: Location, url: str, start: int, stop: int) -> bytes:
    from huggingface_hub import constants, utils

    headers = utils.build_hf_headers(token=location.fs.token) | remote.UNCOMPRESSED
    headers["Range"] = f"bytes={start}-{stop - 1}"
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    response = utils.http_backoff("GET", url, headers=headers, timeout=timeout)
    utils.hf_raise_for_status(response)
    return bytes(response.content)
