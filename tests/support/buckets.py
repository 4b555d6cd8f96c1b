"""A bucket on loopback that the real clients of S3, Google Cloud Storage and Azure can read.

It grants access only to the keys under one prefix, and can fail in other ways too.
"""

import json
import re
from base64 import b64encode
from hashlib import sha1
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

from support import web

BUCKET = "bucket"
DATE = "Thu, 01 Jan 2026 00:00:00 GMT"
# How each store denies access: its status, its code and its message.
DENIALS = {
    "s3": (403, "AccessDenied", "Access Denied"),
    "gs": (403, "forbidden", "Permission 'storage.objects.get' denied on resource."),
    "az": (403, "AuthorizationPermissionMismatch", "This request is not authorized."),
}


class Bucket(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, protocol):
        super().__init__(("127.0.0.1", 0), Handler)
        self.protocol, self.url = protocol, f"{protocol}://{BUCKET}"
        self.objects = {}  # by key
        self.allowed = ""  # the prefix
        self.refusal = DENIALS[protocol]  # of every request outside it
        self.hides_missing_keys = False  # as S3 does from those who may not list the whole bucket

    @property
    def options(self):
        """The storage options that lead to this server."""
        endpoint = f"http://127.0.0.1:{self.server_port}"
        account = f"AccountName=account;AccountKey={b64encode(b'testing').decode()}"
        return {
            "s3": {"endpoint_url": endpoint, "key": "testing", "secret": "testing"},
            "gs": {"endpoint_url": endpoint, "token": "anon", "project": "testing"},
            "az": {"connection_string": f"{account};BlobEndpoint={endpoint}/account"},
        }[self.protocol]

    def grants(self, name):
        """In Azure a folder is an object of its own, which the right to its content covers."""
        return (name + "/" * (self.protocol == "az")).startswith(self.allowed)


class Handler(web.Handler):
    def do_GET(self):
        bucket, url = self.server, urlsplit(self.path)
        query, key = dict(parse_qsl(url.query)), unquote(url.path).partition(f"/{BUCKET}")[2]
        key = (key.removeprefix("/o") if bucket.protocol == "gs" else key).lstrip("/")
        missing = key and key not in bucket.objects
        if not bucket.grants(key or query.get("prefix", "")):
            self.refuse(*bucket.refusal)
        elif missing and bucket.hides_missing_keys:
            self.refuse(*DENIALS[bucket.protocol])
        elif missing:
            self.refuse(404, "NoSuchKey" if bucket.protocol == "s3" else "BlobNotFound", "Missing")
        elif not key:
            self.list(query.get("prefix", ""), query.get("delimiter"))
        elif bucket.protocol == "gs" and query.get("alt") != "media":
            self.answer(200, json.dumps(self.described(key)).encode())
        else:
            self.send(key)

    do_HEAD = do_GET

    def described(self, key):
        data = self.server.objects[key]
        return {"bucket": BUCKET, "name": key, "size": len(data), "etag": sha1(data).hexdigest()}

    def refuse(self, status, code, message):
        body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
        if self.server.protocol == "gs":
            body = json.dumps({"error": {"code": status, "message": message}})
        self.answer(status, body.encode(), {"x-ms-error-code": code})

    def send(self, key):
        data, etag = self.server.objects[key], self.described(key)["etag"]
        headers = {"ETag": f'"{etag}"', "Last-Modified": DATE, "x-ms-blob-type": "BlockBlob"}
        asked = self.headers["x-ms-range"] or self.headers["Range"] or ""
        if match := re.fullmatch(r"bytes=(\d+)-(\d+)", asked):
            start, stop = int(match[1]), min(int(match[2]) + 1, len(data))
            headers["Content-Range"] = f"bytes {start}-{stop - 1}/{len(data)}"
            self.answer(206, data[start:stop], headers)
        else:
            self.answer(200, data, headers)

    def list(self, prefix, delimiter):
        keys = sorted(key for key in self.server.objects if key.startswith(prefix))
        ends = {key: key.find("/", len(prefix)) + 1 if delimiter else 0 for key in keys}
        folders = sorted({key[:end] for key, end in ends.items() if end})
        files = [self.described(key) for key, end in ends.items() if not end]
        if self.server.protocol == "gs":
            listing = {"kind": "storage#objects", "items": files, "prefixes": folders}
            self.answer(200, json.dumps(listing).encode())
        else:
            listing = s3_listing if self.server.protocol == "s3" else azure_listing
            self.answer(200, listing(files, folders).encode(), {"Content-Type": "application/xml"})


def tags(**fields):
    return "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in fields.items())


def s3_listing(files, folders):
    entries = [tags(Key=f["name"], Size=f["size"], ETag=f["etag"]) for f in files]
    contents = "".join(f"<Contents>{entry}</Contents>" for entry in entries)
    prefixes = "".join(f"<CommonPrefixes>{tags(Prefix=f)}</CommonPrefixes>" for f in folders)
    return f"<ListBucketResult>{tags(IsTruncated='false')}{contents}{prefixes}</ListBucketResult>"


def azure_listing(files, folders):
    blobs = "".join(f"<BlobPrefix>{tags(Name=folder)}</BlobPrefix>" for folder in folders)
    for file in files:
        known = tags(Etag=file["etag"], BlobType="BlockBlob", **{"Content-Length": file["size"]})
        blobs += f"<Blob>{tags(Name=file['name'])}<Properties>{known}</Properties></Blob>"
    return (
        f'<EnumerationResults ContainerName="{BUCKET}"><Blobs>{blobs}</Blobs></EnumerationResults>'
    )
