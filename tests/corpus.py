"""A few small documents that no model was trained on."""

from core.records.documents import Document

FACT = "How many days of paid leave do staff get?"
CHAIN = "Where was the founder of the company that makes the Kestrel born?"
SUMMARY = "Summarise the leave policy."
OFF_TOPIC = "What is the boiling point of liquid nitrogen on Mars?"

DOCUMENTS = [
    Document(
        id="products/kestrel.md",
        title="Kestrel",
        text="The Kestrel is a folding sea kayak. It is made by Nordvik Marine and weighs 14 kg.",
        metadata={"team": "product", "year": 2024, "tags": ["boats", "folding"]},
    ),
    Document(
        id="companies/nordvik.md",
        title="Nordvik Marine",
        text="Nordvik Marine builds small boats. It was founded in 1998 by Ingrid Solheim.",
        metadata={"team": "sales", "year": 2025, "date": "2025-03-01T10:00:00"},
    ),
    Document(
        id="people/solheim.md",
        title="Ingrid Solheim",
        text="Ingrid Solheim is an engineer. She was born in Tromsø and studied in Bergen.",
        metadata={"team": "people", "year": 2026, "date": "2026-01-15"},
    ),
    Document(
        id="policies/leave.md",
        title="Leave policy",
        text=(
            "# Leave policy\n\n## Holidays\n\nStaff get 28 days of paid leave a year. "
            "Up to five unused days carry over to the next year.\n\n## Sickness\n\n"
            "Tell your manager before ten on the first day of an illness. "
            "A doctor's note is needed from the eighth day.\n"
        ),
        metadata={"team": "people"},
    ),
    Document(
        id="ops/outage.md",
        title="March outage",
        text="The booking site was down for two hours on 3 March. The repair is tracked as OPS-77.",
    ),
    Document(
        id="ops/tickets.md",
        title="Ticket register",
        text=(
            "| Ticket | Assignee | Due |\n|---|---|---|\n| OPS-75 | Mara Lindqvist | 2 April |\n"
            "| OPS-77 | Teodor Vasko | 9 April |\n| OPS-79 | Priya Raman | 30 April |\n"
        ),
    ),
    Document(
        id="office/shanghai.md",
        title="上海办公室",
        text="上海办公室位于静安区。办公室的负责人是裴知远。前台每天九点开门。",
    ),
    Document(
        id="companies/fjell.md",
        title="Fjell Outdoor",
        text="Fjell Outdoor sells tents. Its founder, Anders Holm, was born in Oslo.",
    ),
]
