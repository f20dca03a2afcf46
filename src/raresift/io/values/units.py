"""The units that a number may be written with, each as a multiple of the first of its sort."""

_PREFIXES = {
    "n": 1e-9,
    "\u00b5": 1e-6,
    "\u03bc": 1e-6,
    "u": 1e-6,
    "m": 1e-3,
    "": 1.0,
    "k": 1e3,
    "M": 1e6,
    "G": 1e9,
}
_OF_DATA = {"": 1.0, "K": 1e3} | {p: 1e3**n for n, p in enumerate("kMGT", 1)}
_OF_DATA |= {p + "i": 1024.0**n for n, p in enumerate("KMGT", 1)}
_METRIC = ("s", "m", "g", "L", "l", "V", "A", "W", "Wh", "VA", "var", "Hz", "Pa", "J", "N", "\u03a9")

# unit: (sort, factor)
UNITS: dict[str, tuple[str, float]] = {
    **{prefix + base: (base, factor) for base in _METRIC for prefix, factor in _PREFIXES.items()},
    **{p + base: (base, f) for base in ("B", "B/s", "b/s", "bps", "bit/s") for p, f in _OF_DATA.items()},
    **dict.fromkeys(("sec", "secs", "second", "seconds"), ("s", 1.0)),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), ("s", 60.0)),
    **dict.fromkeys(("h", "hour", "hours"), ("s", 3_600.0)),
    **dict.fromkeys(("day", "days"), ("s", 86_400.0)),
    **dict.fromkeys(("week", "weeks"), ("s", 604_800.0)),
    **{"cm": ("m", 0.01), "bytes": ("B", 1.0), "hPa": ("Pa", 100.0), "bar": ("Pa", 1e5)},
    **{"mbar": ("Pa", 100.0), "psi": ("Pa", 6_894.757)},
    **{
        unit: (unit, 1.0)
        for unit in ("\u00b0C", "\u00b0F", "\u00b0", "rpm", "ppm", "dB", "dBm", "m/s", "km/h")
    },
}


def in_terms_of(own: str, other: str) -> float | None:
    """
    >>> in_terms_of("ms", "min"), in_terms_of("ms", "kW")
    (60000.0, None)
    """
    (sort, size), (other_sort, other_size) = (UNITS.get(unit, (unit, 1.0)) for unit in (own, other))
    return other_size / size if sort == other_sort else None
