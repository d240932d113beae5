import pytest

from core.records.access import EVERYTHING
from core.records.documents import Document
from core.text.dates import days, iso_day
from core.text.numbers import Amount, amounts
from tests.corpus import DOCUMENTS, FACT
from tests.tables import BOATS, TRIPS

COMPUTED = {
    "How many trips are there?": [4],
    "how many boats aren't insured": [2],
    "How many boats are grade A+?": [1],
    "How many different skippers are there?": [2],
    "Total fare of Mara Holm's trips": [1650.1],
    "What is the average fare in January 2026?": [750.15],
    "How many trips were after 31 January 2026?": [2],
    "How many trips had a fare of £450 or more?": [2],
    "How many trips had a fare over £450?": [1],
    "List the boats longer than 10 m": ["Petrel (B1)", "Skua (B3)"],
    "Which boats have no length?": ["Tern'); DROP TABLE facts; -- (B4)"],
    "Which boat is the longest?": ["Skua (B3)"],
    "Which skipper has the most trips?": ["Mara Holm"],
    "What is the highest fare?": [1200.1],
    "Is Petrel longer than Skua?": ["no"],
    "How much longer is Skua than Fulmar?": [6],
    "How many trips were by boats from Bergen?": [3],
    "Which harbour has the highest total fare?": ["Bergen"],
    "How many trips per skipper?": ["Mara Holm", 3, "Ivo Brandt", 1],
    "How many boats are longer than 50 m?": [0],
}
DECLINED = {
    "How many trips were cancelled?": "'cancelled'",
    "How many trips did Zebulon Quux make?": "'zebulon'",
    "What is the median fare?": "'median'",
    "Which boats have no trips?": "'no'",
    "How many boats are longer than 30 ft?": "'ft'",
    "How many trips had a fare above average?": "'above'",
}


@pytest.fixture
def app(open_app):
    return open_app([*DOCUMENTS, BOATS, TRIPS])


def test_every_store_computes_the_same_answers(open_app, ask, any_stores):
    app = open_app([BOATS, TRIPS], stores=any_stores)
    for question, values in COMPUTED.items():
        response = ask(app, question, route="facts")
        assert response.computation, (question, response.warnings)
        assert response.computation.values == values, question
        assert response.computation.language == ("cypher" if "neo4j_url" in any_stores else "sql")
        assert response.usage.llm_calls == 0 and response.sources[0].cited
        assert not [
            word for word in ("Holm", "holm", "bergen") if word in response.computation.query
        ]
    only_boats = {"filter": {"metadata": {"team": "fleet"}}, "route": "facts"}
    assert ask(app, "How many trips are there?", **only_boats).status == "abstained"
    assert ask(app, "How many boats are in Oban?", **only_boats).computation.values == [2]
    app.indexer.delete("default", "boats.md")
    assert (
        ask(app, "How many trips were by boats from Bergen?", route="facts").status == "abstained"
    )


def test_what_it_cannot_be_sure_of_is_declined(app, ask):
    for question, cause in DECLINED.items():
        response = ask(app, question, route="facts")
        assert response.status == "abstained" and cause in response.warnings[0].message, question


def test_the_response_shows_its_rows_and_what_it_left_out(app, ask):
    response = ask(app, "What is the total fare of Mara Holm's trips?")
    assert response.route == "facts" and response.answer.startswith("£1,650.10 [1]")
    assert "Skipper is Mara Holm" in response.answer and "left out: 1" in response.answer
    for row in response.computation.rows:
        assert row.cells["Trip"] in response.sources[row.sources[0] - 1].text
    assert "T-1" not in app.runs.get(response.run_id, EVERYTHING).computation.model_dump_json()


def test_it_is_offered_only_where_there_are_tables_and_leaves_prose_alone(app, open_app, ask):
    assert ask(app, FACT, synthesize=False).route == "vector"
    response = ask(open_app(DOCUMENTS[:5]), "How many trips are there?", synthesize=False)
    assert "facts" not in response.routing.probabilities


def test_a_plan_past_the_row_limit_or_over_mixed_units_is_declined(open_app, ask):
    app = open_app([TRIPS], routes={"facts": {"max_rows": 3}})
    assert "max_rows" in ask(app, "How many trips?", route="facts").warnings[0].message
    app = open_app([Document(title="Trips", text=TRIPS.text.replace("£450", "$450"))])
    assert "one unit" in ask(app, "Total fare?", route="facts").warnings[0].message


def test_tables_with_the_same_columns_are_one_and_the_newest_row_counts(open_app, ask, any_stores):
    def prices(id_, rows, **metadata):
        return Document(
            id=id_, title="Parts", text=f"| Part | Price |\n|-|-|\n{rows}", metadata=metadata
        )

    old = prices("a", "| Oar | 10 |\n| Sail | 50 |", date="2025-01-01")
    app = open_app(
        [prices("b", "| Oar | 12 |\n| Rope | 3 |", date="2026-01-01"), old], stores=any_stores
    )
    question = {"query": "What is the total price of all parts?", "route": "facts"}
    assert ask(app, **question).computation.values == [65]
    assert ask(app, **question, as_of="2025-12-31").computation.values == [60]
    app.indexer.add("default", [prices("c", "| Oar | 11 |\n| Pump | 1 |")])
    assert "no date says which" in ask(app, **question).warnings[0].message


def test_aliases_are_one_value(open_app, ask):
    text = TRIPS.text.replace("B3; Skipper: Mara Holm", "B3; Skipper: M. H. Holm")
    aliases = [["Mara Holm", "M. H. Holm", "Captain Mo"]]
    app = open_app([Document(title="Trips", text=text)], names={"aliases": aliases})
    for question, values in {
        "Total fare of Captain Mo's trips": [1650.1],
        "How many trips per skipper?": ["Mara Holm", 3, "Ivo Brandt", 1],
    }.items():
        assert ask(app, question, route="facts").computation.values == values


def test_a_count_that_is_declined_abstains_and_a_figure_in_prose_is_still_read(app, ask):
    response = ask(app, "How many trips did Mara Holm cancel?")
    assert response.status == "abstained"
    assert [attempt.route for attempt in response.routing.attempts] == ["facts"]
    assert ask(app, FACT).answer.startswith("28 days")


def test_figures_are_read_by_how_their_column_writes_them():
    assert amounts(["1.250", "3,5"]) == [Amount(1250, ""), Amount(3.5, "")]
    assert amounts(["1.250", "($3,000.5)", "7 kg", "10-12"]) == [
        (1.25, ""),
        (-3000.5, "$"),
        (7, "kg"),
        None,
    ]
    noted = ["1,200 (est.)", "$(45)", "(8.4)%", "~5*", "2nd", "1.2 (million)"]
    assert amounts(noted) == [
        (1200, ""),
        (-45, "$"),
        (-8.4, "%"),
        (5, ""),
        (2, ""),
        (1.2, "million"),
    ]
    assert days(["03/04/2026", "05/05/2026"])[0] is None
    assert iso_day(days(["03/04/2026", "25/04/2026"])[0]) == "2026-04-03"


SHEETS = [
    ('Ticket,Note,Hours\nT1,"Meet Monday; Hours: 99",3\nT2,Fine,4', "Total hours?", [7]),
    (
        'Ticket,Note\nT1,"Call; Urgent: yes"\nT2,Fine',
        "List the notes",
        ["Call; Urgent: yes", "Fine"],
    ),
    (
        "Plan,Fee\nTotal Care,30\nBasic,10\nPlus,20",
        "Which plan has the highest fee?",
        ["Total Care"],
    ),
    *(
        (
            f"Item,Region,Cost\nRent,North,100\nGas,North,50\nTea,South,25\n{last},,175",
            "Total cost?",
            [175],
        )
        for last in ("Sum", "All regions", "", "Insgesamt")
    ),
    ("Item,Cost\nRent,1\nGas,2\nNorth Total,3\nTea,4\nSouth Total,4", "Total cost?", [7]),
    ('Item,Units,Cost\nRent,1,"$1,200 (est.)"\nRefund,1,$(45)\nTea,2,$5', "Total cost?", [1160]),
    ('Item,Cost\nRent,"$1,200 (est.)"\nRefund,$(45)\nTea,$5', "Total cost?", [1160]),
    ('Job,Town\nJ1,Hull\nJ2,"Hull, York"\nJ3,Hull', "How many jobs are in Hull?", None),
    ("Boat,Built\nTern,1940\nSkua,1947\nAuk,1950", "How many boats were built in the 1940's?", [2]),
    ("Crew,Rank\nTern,1\nSkua,2\nAuk,3", "Which crew has the highest rank?", ["Tern"]),
    ("Item,Cost\nRent,１２００\nGas,４５．５\nTea,2.5E+01", "Total cost?", [1270.5]),
    ("Item,Shop,Cost\n,,$\nRent,A,1\nRent,A,2\nTea,B,3", "How many rows are there in costs?", [3]),
    ('Item,Cost\nRent,"1,200 (est.)"\nGas,~40\nTea,5*', "Total cost?", [1245]),
    ("Area,Cost,Staff\nWorld,60,9\nAsia,30,4\nEurope,20,3\nAfrica,10,2", "Total cost?", [60]),
    ("Item,Cost\nRent,1.2k\nGas,300\nTea,5", "Total cost?", None),
    ("Part;Price;Units\nBolt;1.234,50;1.200\nNut;99,90;15", "Total units?", [1215]),
    *(
        ("Person,Cost\nAnn,3\nAnn,3\nBob,20\nBob,-5\nCy,10\nCy,100", question, values)
        for question, values in {
            "How many persons are there?": [3],
            "Which row has the highest cost?": ["Row 6 (Cy)"],
            "How many rows have a cost under −1?": [1],
            "How many rows have a cost over 20m?": None,
            "How many rows have a cost over 1e2?": None,
            "Top 0 costs by cost": None,
        }.items()
    ),
]


def test_sheets_as_people_keep_them_give_the_right_figure_or_none(open_app, serve):
    http = serve(open_app([]))
    for sheet, question, values in SHEETS:
        http.post("/documents/upload", files={"files": ("costs.csv", sheet)}).raise_for_status()
        response = http.post("/query", json={"query": question, "route": "facts"}).json()
        assert (response["computation"] or {}).get("values") == values, (
            sheet,
            question,
            response["warnings"],
        )


def test_one_months_table_is_not_taken_for_a_newer_version_of_anothers(open_app, ask):
    months = [
        Document(
            title=title, text="Item: Rent; Cost: 100\n\nItem: Gas; Cost: 5", metadata={"date": date}
        )
        for title, date in {"North": "2026-01-31", "South": "2026-02-28"}.items()
    ]
    app = open_app(months)
    assert "versions or periods" in ask(app, "Total cost?", route="facts").warnings[0].message
    assert ask(app, "Total cost in North?", route="facts").computation.values == [105]
