"""A reasoning model's `<think>` block, which some servers leave at the start of its reply."""

_OPENING, _CLOSING = "<think>", "</think>"


def without_thoughts(reply: str) -> str:
    """Some chat templates write the opening tag themselves, so that only the closing one comes."""
    thoughts, closed, rest = reply.lstrip().partition(_CLOSING)
    if thoughts.startswith(_OPENING) or (closed and _OPENING not in thoughts):
        return rest.lstrip()
    return reply


def said_so_far(start: str) -> str:
    """The same for a reply that is still coming."""
    return "" if _OPENING.startswith(start.lstrip()) else without_thoughts(start)
