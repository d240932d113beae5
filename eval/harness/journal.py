"""An eval's folder while the eval runs. Each record is kept at once, so a stopped run can go on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from core.errors import InvalidInput
from core.stores.permissions import make_private_folder, restrict
from core.text.files import decode, parse_jsonl, read_bytes, read_text, replace_file
from eval.harness.records import RECORDS_FILE, Record

_STATE_FILE = "run.json"
_REPORT_FILES = ("report.json", "report.html")
# The records come last: while they are in the folder, a run that was half set aside still counts.
_RUN_FILES = (*_REPORT_FILES, "enrichment.json", _STATE_FILE, RECORDS_FILE)
_EARLIER_FOLDER = "earlier"


class RunState(BaseModel):
    conditions: str
    """A digest of the suites, and of the settings that bear on a record."""
    selection: str
    """A digest of which questions and routes were asked for."""
    collection: str | None = None
    flows: dict[str, str] = {}
    """The version of each that has records."""
    finished: bool = False

    def can_add_to(self, earlier: "RunState | None") -> bool:
        if not earlier or earlier.conditions != self.conditions:
            return False
        return all(earlier.flows.get(name, own) == own for name, own in self.flows.items())


def read_state(folder: Path) -> RunState | None:
    file = folder / _STATE_FILE
    return next(parse_jsonl(read_text(file), str(file), RunState), None) if file.exists() else None


class Journal:
    def __init__(self, folder: Path, state: RunState, resume: bool | None) -> None:
        """With `resume` unset, a run goes on only from an unfinished one just like it."""
        self._folder, self._state, self._file = folder, state, folder / RECORDS_FILE
        earlier = read_state(folder) if self._file.exists() else None
        if resume and self._file.exists() and not state.can_add_to(earlier):
            raise InvalidInput(
                f"{folder} holds a run on other suites, settings or flows, so this one can't add "
                "to it. Leave out --resume to start again, or change --out."
            )
        goes_on = earlier == state if resume is None else resume and bool(earlier)
        if earlier and goes_on:
            self._state = state.model_copy(update={"flows": earlier.flows | state.flows})
        self.records = [record for record in self._read() if not record.error] if goes_on else []
        """Failed questions are asked again."""
        self._goes_on = goes_on

    @property
    def set_aside(self) -> Path | None:
        """Where the run that is in the folder will go, if this one doesn't continue it."""
        if self._goes_on or not (self._file.is_file() and self._file.stat().st_size):
            return None
        earlier = self._folder / _EARLIER_FOLDER
        numbers = (int(each.name) for each in earlier.glob("*") if each.name.isdecimal())
        return earlier / str(max(numbers, default=0) + 1)

    @contextmanager
    def writing(self) -> Iterator[Callable[[Record], None]]:
        try:
            # The records and the page quote the documents.
            make_private_folder(self._folder, [*_RUN_FILES, _EARLIER_FOLDER, "plain"])
            if place := self.set_aside:
                self._move_run(place)
            self._file.touch(0o600)
            self._save(self.records, finished=False)
            for outdated in _REPORT_FILES:
                (self._folder / outdated).unlink(missing_ok=True)
            lines = self._file.open("a", encoding="utf-8", buffering=1)
        except OSError as error:
            path = error.filename or self._file
            raise InvalidInput(f"{path} can't be written: {error.strerror}.") from error

        def keep(record: Record) -> None:
            lines.write(record.model_dump_json() + "\n")
            self.records.append(record)

        with lines:
            yield keep

    def finish(self, in_order: Sequence[Record]) -> None:
        self._save(in_order, finished=True)
        for name in _REPORT_FILES:
            restrict(self._folder / name)

    def _move_run(self, place: Path) -> None:
        place.mkdir(0o700, parents=True)
        for name in _RUN_FILES:
            if (self._folder / name).exists():
                (self._folder / name).rename(place / name)

    def _save(self, records: Sequence[Record], finished: bool) -> None:
        replace_file(self._file, "".join(r.model_dump_json() + "\n" for r in records).encode())
        state = self._state.model_copy(update={"finished": finished})
        replace_file(self._folder / _STATE_FILE, f"{state.model_dump_json()}\n".encode())

    def _read(self) -> Iterator[Record]:
        whole_lines = read_bytes(self._file).rpartition(b"\n")[0]  # a kill can tear the last
        return parse_jsonl(decode(whole_lines, str(self._file)), str(self._file), Record)
