"""A proxy on loopback that puts an IAM policy for some prefixes in front of the S3 server."""

from http.client import HTTPConnection
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from support import web


class PrefixPolicy(ThreadingHTTPServer):
    """Allows requests for the keys under `prefixes`, and listings that stay within them."""

    request_queue_size = 128

    def __init__(self, s3, prefixes, hides_missing_keys):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream = urlsplit(s3.options["endpoint_url"]).netloc
        self.options = s3.options | {"endpoint_url": f"http://127.0.0.1:{self.server_port}"}
        self.prefixes = tuple(prefixes)
        # S3 may answer 403 for a missing key, to those who may not list the whole bucket.
        self.hides_missing_keys = hides_missing_keys


class Handler(web.Handler):
    def handle_request(self):
        policy, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        key = unquote(url.path).lstrip("/").partition("/")[2]
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        if not ("delete" in query or (key or query.get("prefix", "")).startswith(policy.prefixes)):
            return self.deny()
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        upstream = HTTPConnection(policy.upstream)
        upstream.request(self.command, self.path, body, headers)
        with upstream.getresponse() as response:
            data = response.read()
        upstream.close()
        if response.status == 404 and policy.hides_missing_keys:
            return self.deny()
        return self.answer(response.status, data, dict(response.getheaders()))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_request
    protocol_version = "HTTP/1.1"  # which answers "Expect: 100-continue"

    def deny(self):
        self.answer(
            403, b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
        )
