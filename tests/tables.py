"""Two related tables, as a sheet and as Markdown, and a model that extracts facts."""

import json

from core.records.documents import Document
from tests.remote_model import Reply

BOATS = Document(
    id="boats.md",
    title="Fleet",
    metadata={"team": "fleet"},
    text="""## Boats

| Code | Boat name | Harbour | Length (m) | Insured | Grade |
|---|---|---|---|---|---|
| B1 | Petrel | Bergen | 12.5 | yes | A+ |
| B2 | Fulmar | Bergen | 9 | no | A |
| B3 | Skua | Oban | 15 | yes | A- |
| B4 | Tern'); DROP TABLE facts; -- | Oban | | no | A |
""",
)
TRIPS = Document(
    id="trips.csv",
    title="Trips",
    metadata={"team": "sales"},
    text="""Trip: T-1; Date: 2026-01-05; Boat: B1; Skipper: Mara Holm; Fare: £1,200.10

Trip: T-2; Date: 2026-01-31; Boat: B1; Skipper: Ivo Brandt; Fare: £300.20

Trip: T-3; Date: 2026-02-01; Boat: B3; Skipper: Mara Holm; Fare: £450

Trip: T-4; Date: 2026-02-14; Boat: B2; Skipper: Mara Holm; Fare: TBC

Trip: Total; Fare: £1,950.30
""",
)

_STATED = [
    ("It is made by Nordvik Marine", "Kestrel", "product", "made by", "Nordvik Marine", "company"),
    (
        "founded in 1998 by Ingrid Solheim",
        "Nordvik Marine",
        "company",
        "founder",
        "Ingrid Solheim",
        "person",
    ),
    ("born in Tromsø", "Ingrid Solheim", "person", "born in", "Tromsø", "town"),
    ("was born in Oslo", "Anders Holm", "person", "born in", "Oslo", "town"),
    ("is led by Mara Holm", "Harbour Board", "company", "leader", "Mara Holm", "person"),
    ("is led by Ivo Brandt", "Harbour Board", "company", "leader", "Ivo Brandt", "person"),
]
_FIELDS = "quote", "head", "head_type", "relation", "tail", "tail_type"


def extracting(body):
    """Gives the facts above whose quotes are in the window, and one that it made up."""
    if "response_format" not in body:
        return Reply("A group about Nordvik and Swordfish [1].")
    text = body["messages"][1]["content"]
    invented = ("sells submarines", *_STATED[0][1:])
    stated = [*(fact for fact in _STATED if fact[0] in text), invented]
    facts = [dict(zip(_FIELDS, fact, strict=True), single=True) for fact in stated]
    return Reply(f"```json\n{json.dumps({'facts': facts})}\n```")
