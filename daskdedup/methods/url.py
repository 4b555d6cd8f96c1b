"""Keeps one document for each URL. A document's key is the hash of its URL in one fixed spelling.

The parser is Ada, which follows the WHATWG's standard as browsers do. It settles the case and the
IDNA form of the host, default ports, and `..` in paths.
"""

import re
from dataclasses import dataclass
from typing import ClassVar
from urllib.parse import quote, unquote_to_bytes

import pyarrow as pa
import pyarrow.compute as pc
from can_ada import parse

from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.equal_keys import EqualKeys
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.method import Input, Method
from daskdedup.methods.core.outcome import Outcome
from daskdedup.methods.core.stages import Stages, Stream
from daskdedup.versions import version

# Parameters that say how a visitor came to a page, and never which page it is.
TRACKING = re.compile(
    r"utm_.*|(?:g|d|y|fb|ms|tt|tw)clid|[gw]braid|gclsrc|gad_source|srsltid|igshid|mkt_tok"
    r"|mc_[ce]id|_ga|_gl|_hsenc|_hsmi",
    re.IGNORECASE,
)
# Splits a URL as the parser writes it. A fragment is kept only if it is a route, such as "#/home".
PARTS = re.compile(
    r"(?:http|(ftp))s?://([^/@]*@)?(?:www\.(?=[^/.]+\.))?([^/]*)([^?#]*)\??([^#]*)(#[/!].*)?"
)
# An address that lacks only its scheme. Its domain and its slash tell it from "N/A" and "n.a.".
WITHOUT_SCHEME = re.compile(r"(?://)?((?:[\w-]+\.)+[^\W\d][\w-]+(?::\d+)?/\S*)")
OTHER_SCHEME = re.compile(r"(?!(?:http|ftp)s?:)[a-z][a-z0-9+.-]*:///?[^/\s].*", re.IGNORECASE)
ESCAPE = re.compile(r"(?:%[0-9A-Fa-f]{2})+|%")
# The characters that mean the same in a path whether or not they are percent-encoded. In a query,
# "&", "=" and "+" mean something else when they are, and "/" and "?" do not.
PLAIN_IN_PATH = "!$&'()*+,:=@[]|^"
PLAIN_IN_QUERY = "!$'()*,:@[]|^/?{}`\\"


@dataclass(frozen=True, kw_only=True)
class SameUrl(Method):
    """Keep one document for each URL, however it is spelled.

    The URLs are in the column `url`, unless `column` names another. A row without one stays.
    `mark` adds `url_keep`, `url_cluster_id` and `url_cluster_size`.
    """

    name: ClassVar = "url"
    purpose: ClassVar = "documents with the same URL"
    supports: ClassVar = "group_by", "keep", "against", "index"
    reads: ClassVar = Input.URL

    @property
    def algorithm(self) -> EqualKeys:
        return EqualKeys(self.usage, _digests, empty_count="not_urls")

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return self.algorithm.clusters.marks

    @property
    def indexed(self) -> Indexed:
        return self.algorithm.indexed(self.name)

    def fingerprint(self) -> dict[str, str]:
        return {"can-ada": version("can-ada")}

    def plan(self, stages: Stages) -> Stream:
        return self.algorithm.plan(stages)

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        return self.algorithm.apply(documents, verdicts)


def canonical(url: str) -> str:
    """One spelling for all URLs of the same page. It is "" for a string that is no URL.

    Indexes store the hashes of these, so a change here needs a new version of their format.
    """
    if not (parts := _parse(url)):
        if bare := WITHOUT_SCHEME.fullmatch(url := url.strip()):
            return canonical(f"http://{bare[1]}")
        return url if OTHER_SCHEME.fullmatch(url) else ""
    scheme, user, host, path, query, route = parts.groups("")
    if "%" in path:
        path = _reencoded(path, PLAIN_IN_PATH)
    path = path.removesuffix("/index.html").removesuffix("/")
    return f"{scheme or 'http'}://{user}{host}{path}?{query and _parameters(query)}{route}"


def hosts(urls: pa.LargeStringArray) -> pa.LargeStringArray:
    """The host of each URL, in lower case and without "www.", or null for what is no URL."""
    starts = pc.extract_regex(urls, r"^(?P<start>[^:/]*:/*[^/?#]*)").flatten()[0]
    distinct = starts.dictionary_encode()
    parsed = map(_parse, distinct.dictionary.to_pylist())
    names = [each and re.sub(r":\d+$", "", each[3]) for each in parsed]
    return pa.array(names, pa.large_string()).take(distinct.indices)


def _digests(documents: Documents) -> Rows:
    return documents.digests(lambda urls: pa.array(map(canonical, urls.to_pylist()), urls.type))


def _parse(url: str) -> re.Match[str] | None:
    try:
        return PARTS.match(str(parse(url)))
    except ValueError:
        return None


def _parameters(query: str) -> str:
    """The parameters in the order of their names, without those for tracking.

    Several values of one name keep their order, which may count.
    """
    if "%" in query:
        query = _reencoded(query, PLAIN_IN_QUERY).replace("%20", "+")
    named = ((each.partition("=")[0], each) for each in query.split("&") if each)
    kept = sorted((each for each in named if not TRACKING.fullmatch(each[0])), key=lambda e: e[0])
    return "&".join(parameter for _, parameter in kept)


def _reencoded(text: str, plain: str) -> str:
    """Decode letters, digits and the `plain` characters, and write other escapes in upper case."""
    return ESCAPE.sub(lambda escape: quote(unquote_to_bytes(escape[0]), safe=plain), text)
