"""Refuses work short of the process's memory limit, at which a Rust library would abort it."""

_SPARE_BYTES = 64 * 1024 * 1024
_MOST_SPARES = 4


def has_memory_for(requests: int) -> bool:
    try:
        bytes(_SPARE_BYTES * min(requests, _MOST_SPARES))  # never touched, so it costs nothing
    except MemoryError:
        return False
    return True
