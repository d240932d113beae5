"""What a model plans: SQL over rows, and arithmetic on figures. Code checks and computes both."""

import llguidance
import pytest

from core.records.access import EVERYTHING
from core.records.documents import Document
from core.stores.sandbox.database import BadQuery, Sandbox
from core.stores.sandbox.statement import Statement
from core.text.labelled_rows import with_labelled_rows
from router.search.hybrid import HybridSearch
from router.tables.faithfulness import guesses
from router.tables.grammar import grammar_of
from router.tables.planner import TablePlanner
from tests.tables import BOATS, TRIPS

REPORT = Document(
    id="report.md",
    text="""Hire of the yard cost $2.5 million, and its insurance cost $0.4 million.

| | Year ended June 30, | |
|---|---|---|
| (In thousands) | 2025 | 2024 |
| Mooring fees | $1,320 | $1,200 |
| Salvage | (45) | 15 |
""",
)
COMPUTED = {
    ("What is the median fare?", "SELECT MEDIAN(fare) FROM trips"): "£450",
    (
        "What share of trips were Ivo Brandt's?",
        "SELECT COUNT(*) / (SELECT COUNT(*) FROM trips) * 100 FROM trips "
        "WHERE skipper = 'ivo brandt'",
    ): "25%",
    (
        "Which trip has the second lowest fare?",
        "```sql\nSELECT trip FROM trips ORDER BY fare LIMIT 1 OFFSET 1;\n```",
    ): "T-3",
    (
        "Which harbour is the top one for boats, tie or not?",
        "SELECT harbour FROM boats GROUP BY harbour ORDER BY COUNT(*) DESC LIMIT 1",
    ): "Oban; Bergen",
    (
        "Which boats have no trips?",
        "SELECT code FROM boats WHERE code NOT IN (SELECT boat FROM trips)",
    ): "B4",
}
REFUSED = {
    "DELETE FROM trips": "one SELECT",
    "SELECT name FROM sqlite_master": "no table",
    'SELECT "wages" FROM trips': "no column",
    "SELECT COUNT(*) FROM trips": "leaves out 'Mara Holm'",
    "SELECT SUM(boat) FROM trips WHERE skipper = 'Mara Holm'": "plain figures",
    "SELECT fare FROM trips WHERE skipper IN ('Mara Holm', 'Zed')": "no value 'Zed'",
    "SELECT (SELECT fare FROM trips WHERE skipper = 'Mara Holm') - 1": "several values",
}


RACES = Document(
    id="races.csv",
    title="Races",
    text="""Race: Spring Cup; Result: W 3-1; Position: 1; Medals: 4; Time: 1:02:10; Ports: Hull

Race: Bay Run; Result: L 0-2; Position: 6; Medals: 0; Time: 2:11:05; Ports: Hull, Leith

Race: Autumn Cup; Result: W 2-0; Position: 2; Medals: 4; Time: 0:58:41; Ports: Hull
""",
)


@pytest.fixture
def app(open_app, llm):
    return open_app([BOATS, TRIPS, REPORT, RACES], llm=llm)


def test_a_model_s_query_gives_the_same_on_every_store(open_app, llm, any_stores, ask, remote):
    app = open_app([BOATS, TRIPS], llm=llm, stores=any_stores)
    for (question, query), answer in COMPUTED.items():
        remote.script(query)
        response = ask(app, question, route="facts")
        assert (response.answer or "").startswith(f"{answer} ["), (question, response.warnings)
        assert response.computation.rows and response.answered_by == "openai/played"
    hidden = ask(
        app,
        "What is the median length of the boats?",
        route="facts",
        filter={"metadata": {"team": "fleet"}},
    )
    assert "no table 'trips'" in hidden.warnings[0].message


def test_a_bad_query_is_repaired_once_from_its_error_or_declined(app, ask, remote):
    question = "What is the median fare of Mara Holm's trips?"
    for query, cause in REFUSED.items():
        remote.script(query)
        assert cause in ask(app, question, route="facts").warnings[0].message
        assert cause in remote.prompts[-1]
    remote.script(query, "SELECT MEDIAN(fare) FROM trips WHERE skipper = 'Mara Holm'")
    response = ask(app, question, route="facts")
    assert response.computation.values == [825.05] and "left out: 1" in response.answer
    remote.script("SELECT fare FROM trips WHERE skipper = 'Mara Holm'")
    several = ask(app, "How much fare did Mara Holm pocket?", route="facts")
    assert "several figures" in several.warnings[0].message
    remote.script("SELECT DISTINCT skipper FROM trips WHERE skipper = 'Mara Holm'")
    first_step = ask(app, "In what year was the skipper Mara Holm born?", route="facts")
    assert "gives no year" in first_step.warnings[0].message


def test_the_sandbox_only_reads_and_keeps_to_its_limits():
    sandbox = Sandbox(str.lower, 0.05, 2)
    sandbox.add("t", {"n": "number"}, [(n,) for n in range(1000)])
    for query, cause in {
        "DROP TABLE t": "not authorized",
        "ATTACH ':memory:' AS other": "not authorized",
        "SELECT n FROM t": "more than 2 rows",
        "SELECT COUNT(*) FROM t a, t b, t c, t d": "took over",
        "SELECT zeroblob(1e8)": "too big",
    }.items():
        with pytest.raises(BadQuery, match=cause):
            sandbox.rows(query)
    sandbox.close()


def view_for(app, question, encoder):
    search = HybridSearch(question, app.engine.scope("default", EVERYTHING, None), encoder)
    return TablePlanner(search).views(is_local=True)


def test_a_local_model_can_write_only_what_the_question_gives(app, encoder):
    def admits(question, query):
        grammar = grammar_of(view_for(app, question, encoder)).lark
        matcher = llguidance.LLMatcher(llguidance.LLTokenizer("byte"), grammar, log_level=0)
        return matcher.consume_tokens([*query.encode()]) and matcher.is_accepting()

    median, whose = "SELECT MEDIAN(fare) FROM trips", "Median fare of Mara Holm's trips?"
    assert admits(whose, f"{median} WHERE skipper = 'Mara Holm'")
    assert not admits(whose, median)
    assert not admits(whose, f"{median} WHERE skipper = 'Mara Holm' AND fare > 9")
    beside = "SELECT trip FROM trips WHERE row_no = (SELECT row_no FROM trips WHERE trip = 'T-2')"
    assert admits("Which trip came before T-2?", f"{beside} - 1")
    assert not admits("Which trip came before T-2?", f"{beside} + 1")
    assert admits(
        "Which boats have no trips?",
        "SELECT boat_name FROM boats WHERE code NOT IN "
        "(SELECT boat FROM trips WHERE boat IS NOT NULL)",
    )
    count, ranked = "SELECT COUNT(*) FROM races", "SELECT race FROM races ORDER BY"
    medals = "(SELECT medals FROM races WHERE race = '{}')".format
    for question, right, wrong in [
        ("How many races did we lose?", f"{count} WHERE result LIKE 'L%'", f"{count} WHERE medals"),
        (
            "How many races had Hull among their ports?",
            f"{count} WHERE ports LIKE '%Hull%'",
            f"{count} WHERE ports = 'Hull'",
        ),
        ("How many medals in all races?", "SELECT SUM(medals) FROM races", count),
        (
            "Which race had the highest position?",
            f"{ranked} position ASC LIMIT 1",
            f"{ranked} position DESC LIMIT 1",
        ),
        ("Which race was first?", f"{ranked} row_no ASC LIMIT 1", f"{ranked} medals ASC LIMIT 1"),
        (
            "How many more medals in the Spring Cup race than the Bay Run?",
            f"SELECT {medals('Spring Cup')} - {medals('Bay Run')}",
            "SELECT SUM(medals) FROM races WHERE race IN ('Spring Cup', 'Bay Run')",
        ),
    ]:
        assert admits(question, right) and not admits(question, wrong), question


def test_a_local_model_s_guess_at_what_a_table_lacks_is_seen(app, encoder):
    for question, query, is_a_guess in [
        ("How many trips were cancelled?", "SELECT COUNT(*) FROM trips", True),
        ("What are the total tips on trips?", "SELECT SUM(fare) FROM trips", True),
        ("Which boat is the heaviest?", "SELECT code FROM boats ORDER BY length_m LIMIT 1", True),
        ("Which boat is the longest?", "SELECT code FROM boats ORDER BY length_m LIMIT 1", False),
        ("Which boat has the most crew?", "SELECT code FROM boats ORDER BY row_no LIMIT 1", True),
        ("What is the median fare?", "SELECT MEDIAN(fare) FROM trips", False),
        ("How many races did we lose?", "SELECT COUNT(*) FROM races", True),
        ("Which race had the most time?", "SELECT race FROM races ORDER BY medals LIMIT 1", True),
    ]:
        view = view_for(app, question, encoder)[0]
        assert any(guesses(Statement(query, {view.name: view.kinds}), view)) == is_a_guess, question


def test_arithmetic_is_done_by_code_on_the_sources_figures_and_shown(app, ask, remote):
    def calculated(question, expression):
        remote.script(expression)
        return ask(app, question, route="facts")

    change = "What was the percentage change in mooring fees from 2024 to 2025?"
    remote.script("(1320 - 1200) / 1200 * 100 = 11")
    response = ask(app, change)
    assert response.answer.startswith("10% [1]\nCalculated as (1320 - 1200) / 1200 * 100, from")
    assert "Mooring fees, 2025: $1,320" in response.answer and "In thousands" in response.answer
    assert calculated("What was the change in salvage?", "-45 - 15").computation.values == [-60]
    assert calculated("What was the change in salvage?", "15 - -45").computation.values == [-60]
    both = calculated("What do the yard's hire and insurance come to?", "2.5 + 0.4")
    assert both.answer.startswith("$2.9 million")
    for expression, cause in {
        "1320 - 1100": "1100 isn't a figure",
        "(1320 + 1200) / 3": "3 isn't a figure",
        "1320 / (1200 - 1200)": "divides by zero",
        "1320 ** 1200": "no expression",
        "1320": "no arithmetic",
    }.items():
        assert cause in calculated(change, expression).warnings[0].message


def test_a_comparison_of_figures_gives_the_label_of_the_one_that_wins(app, ask, remote):
    question = "In which year were mooring fees lower?"
    remote.script("max(1,320, 1,200)")
    assert ask(app, question).answer.startswith("2024 [1]\nCalculated as min(1320, 1200)")
    remote.script("1320 - 1200")
    assert "asks which" in ask(app, question, route="facts").warnings[0].message


ACCOUNTS = Document(
    id="accounts.md",
    text="""The yard's trading is set out below.

| | Year ended June 30, | | |
|---|---|---|---|
| (In thousands) | 2025 | 2024 | 2023 |
| Revenue: | | | |
| Repairs | 910 | 820 | 730 |
| Storage (1) | 64 | 55 | 46 |
| Total revenue | 974 | 875 | 776 |
| Cost of revenue: | | | |
"""
    + "".join(f"| Berth {n} upkeep | {n}.5 | {n}.6 | {n}.7 |\n" for n in range(20, 40))
    + """| Repairs | 510 | 420 | 330 |
| Paint | 18 | 17 | 16 |
| | 2022 | 2021 | 2020 |
| Paint | 13 | 12 | 11 |

Storage revenue in 2023 was restated to 49.
""",
)


def test_a_statement_s_cell_is_read_without_a_model_if_only_one_fits(open_app, llm, ask):
    app = open_app([ACCOUNTS], llm=llm)
    for question, values in {
        "What was the repairs revenue in 2024?": [820],
        "What was the cost of revenue for repairs in 2023?": [330],
        "How much was storage in 2025?": [64],
        "What was total revenue in the year ended June 30, 2025?": [974],
        "What was paint in 2021?": [12],
        "What were repairs in 2024?": None,
        "What was total revenue?": None,
        "What was total revenue in 2019?": None,
        "What was the paint revenue in 2024?": None,
        "What was the change in total revenue in 2025?": None,
        "What was revenue without storage in 2025?": None,
        "What was the storage revenue in 2023?": None,
    }.items():
        response = ask(app, question, synthesize=False)
        assert (response.computation and response.computation.values) == values, question
        assert response.usage.llm_calls == 0


def test_arithmetic_reads_a_whole_table_and_refuses_another_row_or_year(open_app, llm, ask, remote):
    app = open_app([ACCOUNTS], llm=llm)
    question = "What is paint as a percentage of total revenue in 2025?"
    remote.script("18 / 974 * 100")
    response = ask(app, question, route="facts")
    assert response.answer.startswith("1.85% [1][2]") and "Berth" not in remote.prompts[-1]
    for expression, cause in {
        "974 / 875 * 100": "passed over 'Paint'",
        "16 / 776 * 100": "other years",
    }.items():
        remote.script(expression)
        assert cause in ask(app, question, route="facts").warnings[0].message
    remote.script("min(974, 875)")
    lowest = ask(app, "In which year was total revenue lowest?", route="facts")
    assert "like with like" in lowest.warnings[0].message
    either = ask(app, "Which year had lower total revenue, 2024 or 2025?", route="facts")
    assert either.computation.values == ["2024"]


def test_a_row_is_labelled_in_a_passage_that_starts_inside_its_table():
    text = "| Shop | Town | Tier |\n| Ginnel | York | Willow |\n||Hull|Oak|"
    assert (
        with_labelled_rows(text, "Ginnel").split("\n")[1]
        == "Shop: Ginnel; Town: York; Tier: Willow"
    )
    assert with_labelled_rows(text, "Hull").endswith("\nTown: Hull; Tier: Oak")


def test_the_row_that_a_question_names_is_read_with_its_columns_names(app, ask, remote):
    shown = with_labelled_rows(REPORT.text, "What were mooring fees in 2024?")
    assert "Mooring fees; 2025: $1,320; 2024: $1,200\n| Salvage | (45) | 15 |" in shown
    remote.script("Oban [1]")
    ask(app, "Where is Skua kept?", route="vector")
    assert "Code: B3; Boat name: Skua; Harbour: Oban" in remote.prompts[-1]
