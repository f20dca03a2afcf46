"""What was reinterpreted in the number columns of a source. It adds up over parts, and is told once."""

from collections import Counter
from dataclasses import dataclass, field

from raresift.io.columns import Column
from raresift.messages import notice, plural, quoted, some


@dataclass
class NumberNotices:
    gaps: Counter[str] = field(default_factory=Counter)
    words: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, each with its first place
    units: dict[str, dict[str, None]] = field(default_factory=dict)  # by column, its own unit first
    infinite: dict[str, float] = field(default_factory=dict)

    def add(self, column: Column, words: dict[str, str], units: list[str], is_infinite: bool) -> None:
        if words:
            known = self.words.setdefault(column.name, {})
            known |= {word: place for word, place in words.items() if word not in known}
        if units:
            self.units.setdefault(column.name, {}).update(dict.fromkeys([column.unit or units[0], *units]))
        if is_infinite:
            self.infinite[column.name] = column.beyond

    def tell(self, place: str) -> None:
        if total := self.gaps.total():
            listed = some(f"{count:,} in {quoted(name)}" for name, count in self.gaps.items() if count)
            notice(f"{place}: {plural(total, 'missing value')}: {listed}.")
        if self.words:
            words = (
                f"{quoted(word)} in {quoted(name)} (first at {where})"
                for name, found in sorted(self.words.items())
                for word, where in found.items()
            )
            notice(f"Read as missing values: {some(words, 8)}.")
        if self.units:
            units = (
                f"{quoted(name)} in {own}" + (f" (converted from {some(others)})" if others else "")
                for name, (own, *others) in sorted(self.units.items())
            )
            notice(f"{place}: read as numbers {some(units)}.")
        if self.infinite:
            bounds = (f"{beyond:,.12g} in {quoted(name)}" for name, beyond in sorted(self.infinite.items()))
            notice(f"{place}: read infinity as a number beyond the others: {some(bounds)}.")
