"""IPv4 and IPv6 addresses in text, and the ranges that hold them."""

import ipaddress
import re
import socket
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import polars as pl

PAIRS = pl.Schema({"text": pl.Int64, "pattern": pl.Int64})  # each by its place in a list

_V4, _V6 = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}", r"[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*"
_ADDRESS = f"(?:{_V4}|{_V6})"
# What is meant as an address or a range, rightly written or not.
MEANT = (
    rf"^(?:{_V4}|{_ADDRESS} ?/ ?[0-9.*?]*|[0-9]+(?:\.[0-9]+)+/[0-9]+|{_ADDRESS} ?- ?{_ADDRESS}|{_V4}-[0-9]+)$"
)
_WIDTH = 17  # a byte for the version, then the address

Network = tuple[bytes, int]  # and the number of its bits that count


def packed(text: str) -> bytes | None:
    """
    >>> packed("10.0.0.1") == packed("010.000.000.001") == packed("::ffff:a00:1"), packed("10.0.0.256")
    (True, None)
    """
    try:
        if ":" not in text:
            parts = text.split(".")
            return b"\4" + bytes(map(int, parts)) + bytes(12) if len(parts) == 4 else None
        address = socket.inet_pton(socket.AF_INET6, text)
    except (OSError, ValueError):
        return None
    is_v4 = address.startswith(bytes(10) + b"\xff\xff")
    return b"\4" + address[12:] + bytes(12) if is_v4 else b"\6" + address


def networks(text: str) -> list[Network]:
    """Those of an address, of ADDRESS/BITS or of FIRST-LAST. None, if it is none of these."""
    address, slash, bits = text.replace(" ", "").partition("/")
    if found := packed(address):
        most = 128 if ":" in address else 32
        if not slash or (re.fullmatch("[0-9]{1,3}", bits) and int(bits) <= most):
            length = (int(bits) if slash else most) - (96 if most == 128 and found[0] == 4 else 0)
            return [(found, 8 + length)] if length >= 0 else []
    try:
        if slash:  # with a mask, such as 255.255.0.0
            spanned = [ipaddress.ip_network(f"{address}/{bits}", strict=False)]
        else:
            first, last = map(ipaddress.ip_address, address.split("-"))
            spanned = list(ipaddress.summarize_address_range(first, last))
    except (ValueError, TypeError):
        return []
    return [each for network in spanned for each in networks(str(network))]


def addresses_in(texts: pl.Series) -> pl.DataFrame:
    """Each `address` that may be one, with the place of its `text`. A port may follow it."""
    frame = pl.DataFrame({"address": texts}).with_row_index("text")
    address = pl.col("address")
    # Five numbers are an address and its port, as tcpdump writes them. More are something else.
    v4 = frame.with_columns(address.str.extract_all(r"[0-9]+(?:\.[0-9]+){3,}")).explode("address")
    v4 = v4.with_columns(address.str.extract(rf"^({_V4})(?:\.[0-9]{{1,5}})?$"))
    v6 = frame.filter(address.str.contains("::|(?::[0-9a-f]{1,4}){7}"))
    v6 = v6.with_columns(address.str.extract_all(r"[0-9a-z_]*:[0-9a-z_:.]+")).explode("address")
    v6 = v6.drop_nulls().with_columns(address.map_elements(_v6_in, pl.String))
    return pl.concat([v4, v6]).drop_nulls()


def _v6_in(word: str) -> str | None:
    """Without a label before it, or a port or a stop after it."""
    word = word.rstrip(".")
    for text in (word, word.partition(":")[2]):
        for cut in (text, re.sub(r"(?:[:.][0-9]{1,5}|:)$", "", text)):
            if ":" in cut and packed(cut):
                return cut
    return None


class Ranges:
    """Looks addresses up once for each length of prefix, however many ranges there are."""

    def __init__(self, numbered: Iterable[tuple[int, Network]]) -> None:
        by_length = defaultdict[int, list[tuple[int, bytes]]](list)
        for number, (address, length) in numbered:
            by_length[length].append((number, address))
        self._tables = {
            length: pl.DataFrame(
                {"pattern": [n for n, _ in own], "key": _prefixes(b"".join(a for _, a in own), length)}
            )
            for length, own in by_length.items()
        }

    def __bool__(self) -> bool:
        return bool(self._tables)

    def holding(self, found: pl.DataFrame) -> pl.DataFrame:
        """The `PAIRS` for what `addresses_in` has found."""
        known = {text: address for text in found["address"].unique() if (address := packed(text))}
        names, joined = pl.Series(list(known), dtype=pl.String), b"".join(known.values())
        if not known:
            return PAIRS.to_frame()
        held = pl.concat(
            pl.DataFrame({"address": names, "key": _prefixes(joined, length)}).join(table, on="key")
            for length, table in self._tables.items()
        )
        return found.join(held, on="address").select(PAIRS.names()).cast(PAIRS)


def _prefixes(joined: bytes, length: int) -> pl.Series:
    mask = np.packbits(np.arange(8 * _WIDTH) < length)
    cut = np.frombuffer(joined, np.uint8).reshape(-1, _WIDTH) & mask
    return pl.Series(cut.view(f"S{_WIDTH}").ravel(), dtype=pl.Binary)
