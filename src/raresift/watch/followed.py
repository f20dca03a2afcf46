"""For `add`: files that a watch has read. Rows with no id and no time cannot show that themselves."""

from collections.abc import Iterable
from pathlib import Path

from raresift.errors import InputError
from raresift.io.formats.files import File
from raresift.store.database import Database
from raresift.store.watch_state import WatchState
from raresift.watch.content import BLOCK, Content
from raresift.watch.listing import family_of
from raresift.watch.streams import Streams


def read_to_their_end(database: Database, paths: Iterable[Path]) -> list[str]:
    """Their SHA-256. One that a watch has read only in part is refused."""
    if not WatchState.exist_in(database):
        return []
    streams, digests = Streams(WatchState(database)), []
    for path in filter(Path.is_file, paths):
        with Content(path) as content:
            stream, reaches = streams.of(content, ())
            if not stream or not reaches or Path(stream.family).name != family_of(path.name):
                continue
            if content.read(stream.offset, BLOCK).strip():
                raise InputError(
                    f"A watch has read the first rows of {path.name}, and they would be added twice. "
                    "Bring in the rest with `raresift watch --once`. Nothing was added."
                )
        digests.append(File(path, path.name).sha256)
    return digests
