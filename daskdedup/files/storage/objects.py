"""Requests to an object store that fsspec's own calls do not offer."""

from collections.abc import Mapping
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.asyn import sync

from daskdedup.files.concurrency import concurrently

ONE_COPY_BYTES = 2**30  # S3 copies up to 5 GB in one request, which must not time out
ONE_DELETE_KEYS = 1000  # the most that S3 takes in one request


def is_s3(fs: AbstractFileSystem) -> bool:
    return "s3" in fs.protocol


def version_of(info: Mapping[str, Any]) -> str:
    """The version by which a conditional request names exactly this object, or "" if unknown.

    It is the generation on Google Cloud Storage, and the ETag on S3 and Azure. Only on S3 does an
    object that is written again with the same bytes get the same version.
    """
    return str(info.get("generation") or info.get("ETag") or info.get("etag") or "")


def lists_by_prefix(fs: AbstractFileSystem) -> bool:
    """Whether `first_path` works on this file system."""
    return is_s3(fs) or "gcs" in fs.protocol


def first_path(fs: AbstractFileSystem, prefix: str) -> str | None:
    """The first object whose path starts with `prefix`, or None. It asks for nothing outside."""
    bucket, _, key = prefix.partition("/")
    if is_s3(fs):
        listing = fs.call_s3("list_objects_v2", Bucket=bucket, Prefix=key, MaxKeys=1)
        names = [each["Key"] for each in listing.get("Contents", ())]
    else:
        listing = fs.call("GET", "b/{}/o", bucket, prefix=key, maxResults=1, json_out=True)
        names = [each["name"] for each in listing.get("items", ())]
    return f"{bucket}/{names[0]}" if names else None


def copy(fs: AbstractFileSystem, source: str, target: str, size: int) -> None:
    """Copy within the store, over any object at `target`. Azure may answer before it is done."""
    if is_s3(fs) and size <= ONE_COPY_BYTES:  # cp_file would first ask for the size
        (bucket, key, _), (_, original, _) = fs.split_path(target), fs.split_path(source)
        origin = {"Bucket": bucket, "Key": original}
        fs.call_s3("copy_object", Bucket=bucket, Key=key, CopySource=origin)
    else:
        fs.cp_file(source, target)


def delete_versions(fs: AbstractFileSystem, versions: Mapping[str, str]) -> list[str]:
    """Delete the object at each path, on the condition that it still has the given version.

    Returns the paths that may be left: the object has changed, the request failed, or the store
    has no such condition. On S3, the version "" stands for any.
    """
    paths = list(versions)
    if is_s3(fs):
        batches = [paths[i : i + ONE_DELETE_KEYS] for i in range(0, len(paths), ONE_DELETE_KEYS)]
        left = concurrently(lambda batch: _delete_on_s3(fs, batch, versions), batches, threads=3)
        paths = [path for batch in left for path in batch]
    elif "gcs" in fs.protocol or "abfs" in fs.protocol:
        gone = concurrently(lambda path: _delete_one(fs, path, versions[path]), paths)
        paths = [path for path, is_gone in zip(paths, gone, strict=True) if not is_gone]
    fs.invalidate_cache()
    return paths


def _delete_on_s3(
    fs: AbstractFileSystem, paths: list[str], versions: Mapping[str, str]
) -> list[str]:
    """Returns the paths that are left. s3fs's `rm` has no condition, and it hides refusals."""
    keys = {fs.split_path(path)[1]: path for path in paths}
    objects = [
        {"Key": key, "ETag": versions[path]} if versions[path] else {"Key": key}
        for key, path in keys.items()
    ]
    bucket, request = fs.split_path(paths[0])[0], {"Objects": objects, "Quiet": True}
    try:
        errors = fs.call_s3("delete_objects", Bucket=bucket, Delete=request).get("Errors", [])
    except Exception:  # not every store that speaks S3 knows this request, or its condition
        return paths
    refused = {error["Key"] for error in errors if error["Code"] != "NoSuchKey"}
    return [path for key, path in keys.items() if key in refused]


def _delete_one(fs: AbstractFileSystem, path: str, version: str) -> bool:
    """Returns whether the object was deleted."""
    bucket, key, _ = fs.split_path(path)
    try:
        if "gcs" in fs.protocol:
            fs.call("DELETE", "b/{}/o/{}", bucket, key, ifGenerationMatch=version)
        else:
            from azure.core import MatchConditions

            blob = fs.service_client.get_blob_client(bucket, key)
            condition = {"etag": version, "match_condition": MatchConditions.IfNotModified}
            sync(fs.loop, blob.delete_blob, **condition)
    except Exception:  # the caller's own attempt will name the cause
        return False
    return True
