import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from router.parts.rules import split
from tests.corpus import CHAIN, FACT, SUMMARY

MAKER, WEIGHT = "Who makes the Kestrel?", "How much does the Kestrel weigh?"


@pytest.mark.parametrize(
    "question",
    [
        "Who makes the Kestrel? How much does it weigh?",
        "who makes the Kestrel? and how much does it weigh?",
        "Who makes the Kestrel; how much does it weigh?",
        "1. Who makes the Kestrel?\n2. How much does it weigh?",
        "Two questions: (a) who makes the Kestrel, and (b) how much does it weigh",
        "- Who makes the Kestrel\n- How much does the Kestrel weigh",
        "First, who makes the Kestrel? Second, how much does it weigh?",
        "Can you help? Who makes the Kestrel? How much does it weigh?",
        "Who makes the Kestrel and how much does it weigh?",
        "Who makes the Kestrel, and also how much does it weigh",
    ],
)
def test_listed_and_joined_questions_come_apart(question):
    assert split(question) == [MAKER, WEIGHT]


@pytest.mark.parametrize(
    ("question", "frame", "items"),
    [
        (
            "What are the weight, price and range of the Kestrel?",
            "What is the {} of the Kestrel?",
            "weight|price|range",
        ),
        ("What are Ann Lee's phone and email?", "What is Ann Lee's {}?", "phone|email"),
        ("Where were Ann, Bob and Cy born?", "Where was {} born?", "Ann|Bob|Cy"),
        ("Where were A, B and C born?", "Where was {} born?", "A|B|C"),
        ("where were ann lee and bob ray born?", "Where was {} born?", "ann lee|bob ray"),
        (
            "How much do the Kestrel and the Osprey weigh?",
            "How much does the {} weigh?",
            "Kestrel|Osprey",
        ),
        ("Who fixed OPS-75 and OPS-77?", "Who fixed {}?", "OPS-75|OPS-77"),
        ("What was the revenue in 2023 and 2024?", "What was the revenue in {}?", "2023|2024"),
        ("What is the fee for Oslo and for Bergen?", "What is the fee for {}?", "Oslo|Bergen"),
        (
            "What is the size of Oslo and the age of Bergen?",
            "What is the {}?",
            "size of Oslo|age of Bergen",
        ),
        (
            "I'm new. Where do I park and who do I see?",
            "I'm new. {}?",
            "Where do I park|Who do I see",
        ),
        ("When and where was Ann Lee born?", "{} was Ann Lee born?", "When|Where"),
        (
            "What is the price of:\n- the Kestrel\n- the Osprey",
            "What is the price of: the {}?",
            "Kestrel|Osprey",
        ),
        (
            "上海办公室的地址、电话和负责人分别是什么？",
            "上海办公室的{}是什么？",
            "地址|电话|负责人",
        ),
        ("上海办公室和北京办公室分别在哪里？", "{}办公室在哪里？", "上海|北京"),
    ],
)
def test_a_question_is_asked_of_each_item_in_a_series(question, frame, items):
    assert split(question) == [frame.format(item) for item in items.split("|")]


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        (
            "Where was Ann Lee born and where did she study?",
            ["Where was Ann Lee born?", "Where did Ann Lee study?"],
        ),
        (
            "For the Kestrel, who is the dealer and how long is the wait?",
            ["For the Kestrel, who is the dealer?", "For the Kestrel, how long is the wait?"],
        ),
        (
            "What is the price and who is the maker of the Kestrel?",
            ["What is the price of the Kestrel?", "Who is the maker of the Kestrel?"],
        ),
        (
            "Summarise the leave policy and list the open tickets.",
            ["Summarise the leave policy", "List the open tickets."],
        ),
        ("上海办公室在哪里，几点开门？", ["上海办公室在哪里？", "上海办公室几点开门？"]),
        ("上海办公室在哪里？它的负责人是谁？", ["上海办公室在哪里？", "上海办公室的负责人是谁？"]),
    ],
)
def test_each_part_keeps_what_it_needs_to_stand_alone(question, parts):
    assert split(question) == parts


@pytest.mark.parametrize(
    "question",
    [
        FACT,
        CHAIN,
        SUMMARY,
        "What is the thesis of Guns, Germs, and Steel?",
        "What went well and what went badly in the launch?",
        "Are any orders late? List them.",
        "Who won Holm v. Fjell Outdoor?",
        "When did the Oslo Boat and Tackle Show open?",
        "Who made the film starring Ann Lee, Bob Ray and Cy Dee?",
        "Which firm hired a designer, who was born in Oslo and whose boat sank?",
        "Summarise the recall and how it ended.",
        "Who founded Marks and Spencer?",
        "When did Harry Potter and the Goblet of Fire come out?",
        'Who sang "Stop and what is love"?',
        "What are the terms and conditions of the warranty?",
        "What is the research and development budget?",
        "How far is it between Oslo and Bergen?",
        "Were Ann Lee and Bob Ray both born in Oslo?",
        "What do the Kestrel and the Osprey weigh in total?",
        "Which film starred Ann Lee and Bob Ray?",
        "Which dealer sells tents and is the largest in Oslo?",
        "Who is the engineer who built the Kestrel and who left in May?",
        "Which is lighter? 1. the Kestrel 2. the Osprey",
        "How heavy is the Kestrel? How heavy is the Osprey? Which is lighter?",
        "I did this: 1. unplugged the charger 2. held the button. Why is the light red?",
        "My kayak leaks and I leave tomorrow. Who repairs it?",
        "上海办公室和北京办公室哪个更大？",
        "中华人民共和国的首都在哪里？",
        "",
    ],
)
def test_a_simple_or_joint_question_stays_whole(question):
    assert split(question) == [question]


@pytest.mark.parametrize(
    "question",
    [
        "Who founded Nordvik Marine and where was she born?",
        "Who makes the Kestrel and where are they based?",
        "Who makes the Kestrel and when was it founded?",
        "Which kayak is lightest, and how much does it cost?",
        "Where was Ann Lee born? How many people live there?",
        "What went wrong in the outage, and what changed afterwards?",
        "上海办公室的负责人是谁，他是哪里人？",
        "上海办公室由谁负责，叫什么名字？",
    ],
)
def test_a_part_that_needs_an_earlier_answer_keeps_the_question_whole(question):
    assert split(question) == [question]


PIECES = (
    "and what who when is are it she the of 's Ann Bob price born "
    '1. 2. - ? , ; " 、 和 分别 谁 ， İ \n'
)
ODD_TEXT = st.lists(st.sampled_from(PIECES.split(" ")) | st.text(max_size=3), max_size=14).map(
    " ".join
)


@settings(max_examples=200, derandomize=True)
@given(ODD_TEXT, st.sampled_from([1, 1, 2, 80]))
def test_odd_text_stays_whole_or_gives_distinct_parts(text, repeats):
    parts = split(text * repeats)
    assert parts == [text * repeats] or (len(set(parts)) == len(parts) > 1 and all(parts))
