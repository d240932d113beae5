"""Markdown tables, as the benchmarks page has them."""


def heading(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"
