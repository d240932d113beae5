"""A reasoning model's `<think>` block, which some servers leave at the start of its reply."""

_OPENING, _CLOSING = "<think>", "</think>"


def without_thoughts(reply: str) -> str:
    """Some chat templates write the opening tag themselves, so that only the closing one comes."""
    if reply.lstrip().startswith(_OPENING) or has_untagged_thoughts(reply):
        return reply.partition(_CLOSING)[2].lstrip()
    return reply


def has_untagged_thoughts(reply: str) -> bool:
    thoughts, closed, _ = reply.partition(_CLOSING)
    return bool(closed) and _OPENING not in thoughts


def said_so_far(start: str, may_be_untagged: bool) -> str:
    """The same for a reply that is still coming."""
    is_unclear = _OPENING.startswith(start.lstrip()) or (may_be_untagged and _CLOSING not in start)
    return "" if is_unclear else without_thoughts(start)
