"""The profiles of all columns, from which roles are chosen. Parts can be examined anywhere, and added."""

from collections.abc import Callable
from dataclasses import dataclass, field

from raresift.errors import InputError
from raresift.io.columns import NUMBER_ROLES, Schema, fold
from raresift.io.names import has_time_word
from raresift.io.schema.guess import guess
from raresift.io.schema.profile import Distinct, Profile, examine
from raresift.io.table import Cells, Table
from raresift.io.values.numerals import cast_plainly
from raresift.io.values.texts import as_text, to_ids
from raresift.io.values.times import to_times
from raresift.io.values.written_times import count_orders

_EXAMINED = ("time", "category", *NUMBER_ROLES)


@dataclass(frozen=True)
class Facts:
    """Picklable, and no larger for more rows. `Facts()` is the facts of no rows. Add in file order."""

    name: str = ""
    rows: int = 0
    columns: dict[str, Profile] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, schema: Schema, earlier: "Facts | None" = None) -> "Facts":
        """Only what the user said matters in `schema`. The facts of `earlier` parts spare work."""
        said = {fold(column.name): column for column in schema.columns if column.is_said}
        roles = {name: said[fold(name)].role for name in table.frame.columns if fold(name) in said}
        unsaid = "context" if schema.log and schema.timed else "time"
        names = [name for name in table.frame.columns if roles.get(name, unsaid) in _EXAMINED]
        plain = cast_plainly(table, names)
        columns, known = {name: Profile() for name in table.frame.columns}, (earlier or cls()).columns
        for name in names:
            cells, before = table.cells(name), known.get(name) or Profile()
            seen = columns[name] = examine(cells, plain.get(name), before, roles.get(name))
            could_be_time = seen.words or before.words or has_time_word(name) or fold(name) == "start"
            if roles.get(name) == "time" or (name not in roles and not schema.timed and could_be_time):
                _try_as_time(cells, seen, before, schema)
            if fold(name) == "id" and name not in roles:
                seen.not_ids = _fault(to_ids, cells, unique=False)
                seen.ids = Distinct.of(as_text(cells.values))
        return cls(table.name, table.frame.height, columns)

    def __add__(self, later: "Facts") -> "Facts":
        columns = dict(self.columns)
        names = {fold(name): name for name in columns}
        for given, seen in later.columns.items():
            name = names.get(fold(given), given)
            columns[name] = columns[name] + seen if name in columns else seen
        return Facts(self.name or later.name, self.rows + later.rows, columns)


def _try_as_time(cells: Cells, seen: Profile, before: Profile, schema: Schema) -> None:
    if seen.timelike:
        seen.day_first, seen.month_first = count_orders(cells.values)
    if schema.timed:
        return  # The column is converted, and so refused, at once.
    if seen.timelike or guess(cells.name, before + seen).chosen_by in ("times", "steps"):
        seen.not_times = before.not_times or _fault(to_times, cells, schema.options)
    elif seen.words:
        seen.not_times = f"{seen.first_word} is not a time."


def _fault(convert: Callable[..., object], *arguments: object, **options: object) -> str:
    try:
        convert(*arguments, **options)
    except InputError as error:
        return str(error)
    return ""
