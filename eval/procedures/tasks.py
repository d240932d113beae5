"""Tells the recurring tasks among approved runs apart, and picks the one to distil."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from core.errors import InvalidInput
from core.models.encoder import Encoder, likeness
from core.text.terms import overlap, phrase, terms
from eval.procedures.approved import ApprovedRun
from eval.procedures.grouping import PlannedPart, clusters, like_parts, overlaps
from eval.procedures.subjects import candidates, masked

MIN_RUNS = 3
_LEAST_SHARED = 0.4  # of two runs' parts: two of four are enough, and one of three isn't
_LEAST_NEARNESS = 0.3
_MOST_LISTED = 8

Task = list[ApprovedRun]
"""Of one version of one flow, newest first."""


def tasks_in(runs: Sequence[ApprovedRun], encoder: Encoder) -> list[Task]:
    """The largest first. Runs that planned nothing are one task for each flow."""
    kinds: dict[object, Task] = defaultdict(list)
    for run in runs:
        kinds[run.flow.version, run.planner].append(run)
    found = [
        task
        for kind in kinds.values()
        for task in (_by_their_parts(kind, encoder) if kind[0].planner else [kind])
    ]
    return sorted(found, key=len, reverse=True)


def chosen(tasks: Sequence[Task], like: str | None, encoder: Encoder) -> Task:
    if like:
        tasks = [_nearest(tasks, like, encoder)]
    recurring = [task for task in tasks if len(task) >= MIN_RUNS]
    if len(recurring) == 1:
        return recurring[0]
    if recurring:
        advice = 'Pick one with --like "a question", --flow or --run'
        raise InvalidInput(f"The approved runs hold several tasks. {advice}:{_listed(recurring)}")
    raise InvalidInput(
        f"Distilling needs {MIN_RUNS} approved runs of one task. Approve more, or if some of "
        f"these are one task, name their runs with --run:{_listed(tasks)}"
    )


def _by_their_parts(runs: Task, encoder: Encoder) -> list[Task]:
    """A task is asked in many wordings, but what is planned for it stays much the same."""
    found = candidates(runs)
    places = {run: dict.fromkeys(found[run].likeliest, "{subject}") for run in runs}
    parts = [PlannedPart(r.id, masked(w.question, places[r]), w) for r in runs for w in r.workers]
    planned = defaultdict(set)
    for number, group in enumerate(like_parts(parts, encoder)):
        for part in group:
            planned[part.run_id].add(number)
    wordings = np.array([phrase(masked(run.question, places[run])) for run in runs])
    shared = overlaps([planned[run.id] for run in runs])
    return clusters(runs, np.maximum(shared, wordings[:, None] == wordings), _LEAST_SHARED)


def _nearest(tasks: Sequence[Task], like: str, encoder: Encoder) -> Task:
    """By a task's mean, so that a run about the same subject doesn't decide it."""
    asked, scores = set(terms(like)), []
    for questions in map(_bare, tasks):
        shared = [overlap(asked, set(terms(question))) for question in questions]
        scores.append(np.maximum(likeness(encoder, [like], questions), shared).mean())
    if max(scores) < _LEAST_NEARNESS:
        raise InvalidInput(f"No approved task is like {like[:80]!r}. There are:{_listed(tasks)}")
    return tasks[int(np.argmax(scores))]


def _bare(task: Task) -> list[str]:
    if not task[0].planner:
        return [run.question for run in task]
    found = candidates(task)
    return [masked(run.question, dict.fromkeys(found[run].likeliest, "")) for run in task]


def _listed(tasks: Sequence[Task]) -> str:
    lines = [
        f"{1 + len(others)} of {run.flow.name} (version {run.flow.version.version}), "
        f"such as {run.id}: {run.question[:100]!r}"
        for run, *others in tasks[:_MOST_LISTED]
    ]
    rest = len(tasks) - len(lines)
    return "".join(f"\n  {line}" for line in lines + [f"and {rest} more"] * bool(rest))
