import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.text.names import longest_keys, possible_keys
from router.follow_ups.rules import resolve

ENTITIES = {"kestrel", "osprey", "nordvik marine", "ingrid solheim", "anders holm", "fjell outdoor"}

FOUNDER = ("Who founded Nordvik Marine?", "Ingrid Solheim")
MAKER = ("Who makes the Kestrel?", "Nordvik Marine")
WEIGHT = ("How much does the Kestrel weigh?", "14 kg")
BIRTH = ("Where was Ingrid Solheim born?", "Tromsø")
YEAR = ("When was Nordvik Marine founded?", "1998")
SALES = ("How many kayaks did Nordvik Marine sell in 2023?", "410")
LEAVE = ("How many days of sick leave do staff get?", "ten")
HEAD = ("上海办公室的负责人是谁？", "裴知远")
OFFICE = ("上海办公室在哪里？", "静安区")


def known_names(text):
    return longest_keys(possible_keys(text, any_case=True) & ENTITIES)


@pytest.mark.parametrize(
    ("turns", "question", "resolved"),
    [
        ([FOUNDER], "and where was she born?", "where was Ingrid Solheim born?"),
        ([FOUNDER], "What is her role?", "What is Ingrid Solheim's role?"),
        ([FOUNDER], "Who hired her?", "Who hired Ingrid Solheim?"),
        ([FOUNDER], "Which school did she go to?", "Which school did Ingrid Solheim go to?"),
        ([FOUNDER], "Did she sell her shares?", "Did Ingrid Solheim sell her shares?"),
        ([FOUNDER], "Does she still own it?", "Does Ingrid Solheim still own Nordvik Marine?"),
        ([FOUNDER], "Do you know where she lives?", "Do you know where Ingrid Solheim lives?"),
        ([FOUNDER], "what about her age?", "what about Ingrid Solheim's age?"),
        (
            [("Who is the buyer?", "Anders Holm\nList of rows in “Staff”, where Role is Buyer.")],
            "How many days of annual leave does he get?",
            "How many days of annual leave does Anders Holm get?",
        ),
        (
            [FOUNDER],
            "Which of Anders Holm's tents did he sell?",
            "Which of Anders Holm's tents did he sell?",
        ),
        ([BIRTH], "Where did she study?", "Where did Ingrid Solheim study?"),
        ([FOUNDER, YEAR, MAKER, WEIGHT], "How old is she?", "How old is Ingrid Solheim?"),
        ([FOUNDER, ("What is Anders Holm's phone?", "204")], "Is he in?", "Is Anders Holm in?"),
        ([("who is anders holm", "a founder")], "where is he from", "where is anders holm from"),
        (
            [
                (
                    "Who founded Nordvik Marine?",
                    "Nordvik Marine was founded in 1998 by Ingrid Solheim.",
                )
            ],
            "Is she alive?",
            "Is Ingrid Solheim alive?",
        ),
        ([("Who founded Fjell?", None)], "Is he alive?", "Is the person who founded Fjell alive?"),
        ([FOUNDER, ("Who is the CEO of Fjell?", None)], "Is he new?", "Is the CEO of Fjell new?"),
        ([HEAD], "他是哪里人？", "裴知远是哪里人？"),
        ([HEAD, OFFICE], "那他的电话是多少？", "裴知远的电话是多少？"),
        (
            [("上海办公室的负责人是谁？", "上海办公室的负责人是裴知远。")],
            "他多大？",
            "裴知远多大？",
        ),
    ],
)
def test_a_personal_pronoun_becomes_the_latest_person(turns, question, resolved):
    assert resolve(question, turns, known_names) == resolved


@pytest.mark.parametrize(
    ("turns", "question", "resolved"),
    [
        ([MAKER], "How much does it weigh?", "How much does the Kestrel weigh?"),
        ([MAKER], "When was it founded?", "When was Nordvik Marine founded?"),
        ([MAKER], "Where are they based?", "Where are Nordvik Marine based?"),
        ([MAKER], "Who runs the company?", "Who runs Nordvik Marine?"),
        ([MAKER], "Who owns that firm?", "Who owns Nordvik Marine?"),
        ([WEIGHT], "What colour is its hull?", "What colour is the Kestrel's hull?"),
        ([WEIGHT], "Does the warranty cover it?", "Does the warranty cover the Kestrel?"),
        ([WEIGHT], "How long does it take to fold?", "How long does the Kestrel take to fold?"),
        ([WEIGHT], "Who designed that kayak?", "Who designed the Kestrel?"),
        ([WEIGHT], "Is that portable?", "Is the Kestrel portable?"),
        ([BIRTH], "How do I get there?", "How do I get to Tromsø?"),
        ([WEIGHT], "What is the price?", "What is the price of the Kestrel?"),
        ([BIRTH], "Does she still live there?", "Does Ingrid Solheim still live in Tromsø?"),
        ([YEAR], "How many people work there?", "How many people work in Nordvik Marine?"),
        ([YEAR], "What else happened in that year?", "What else happened in 1998?"),
        ([("Which kayak is lightest?", "The Osprey")], "Does it fold?", "Does the Osprey fold?"),
        (
            [("What is the Osprey?", "The Osprey is a canoe.")],
            "Who sells the canoe?",
            "Who sells the Osprey?",
        ),
        ([("what does the leave policy say", None)], "who wrote it", "who wrote the leave policy"),
        (
            [("Where are the spare keys kept?", "in a safe")],
            "Can I borrow them?",
            "Can I borrow the spare keys?",
        ),
        ([("Where were Ann and Bob born?", "Oslo")], "Are they in?", "Are Ann and Bob in?"),
        ([OFFICE], "它几点开门？", "上海办公室几点开门？"),
        ([OFFICE], "那里有地铁吗？", "静安区有地铁吗？"),
        ([OFFICE], "电话是多少？", "上海办公室的电话是多少？"),
        ([("电机是哪家公司生产的？", "昆山精工")], "该公司在哪里？", "昆山精工在哪里？"),
    ],
)
def test_a_word_that_points_back_becomes_what_it_points_at(turns, question, resolved):
    assert resolve(question, turns, known_names) == resolved


@pytest.mark.parametrize(
    ("last", "question", "resolved"),
    [
        (WEIGHT, "What about the Osprey?", "How much does the Osprey weigh?"),
        (WEIGHT, "and the osprey?", "How much does the osprey weigh?"),
        (WEIGHT, "what about the battery?", "How much does the battery of the Kestrel weigh?"),
        (WEIGHT, "And the price?", "What is the price of the Kestrel?"),
        (SALES, "and in 2024?", "How many kayaks did Nordvik Marine sell in 2024?"),
        (SALES, "and last year?", "How many kayaks did Nordvik Marine sell last year?"),
        (SALES, "how about Fjell Outdoor", "How many kayaks did Fjell Outdoor sell in 2023?"),
        (SALES, "and in Sweden?", "How many kayaks did Nordvik Marine sell in 2023 in Sweden?"),
        (SALES, "what about canoes?", "How many canoes did Nordvik Marine sell in 2023?"),
        (LEAVE, "What about parental leave?", "How many days of parental leave do staff get?"),
        (BIRTH, "When?", "When was Ingrid Solheim born?"),
        (FOUNDER, "why?", "Why was it that Ingrid Solheim founded Nordvik Marine?"),
        (("Was the Kestrel recalled?", "Yes."), "How come?", "Why was the Kestrel recalled?"),
        (("Does the Osprey fold?", "No."), "why not?", "Why does the Osprey not fold?"),
        (WEIGHT, "Tell me more", "Tell me more about the Kestrel"),
        (HEAD, "那北京办公室呢？", "北京办公室的负责人是谁？"),
        (HEAD, "地址呢", "上海办公室的地址是什么？"),
        (("2023年的销量是多少？", "410"), "2024年呢？", "2024年的销量是多少？"),
        (("上海办公室搬家了吗？", "是的"), "为什么？", "上海办公室搬家了，为什么？"),
    ],
)
def test_a_fragment_is_completed_from_the_last_question(last, question, resolved):
    assert resolve(question, [last], known_names) == resolved


@pytest.mark.parametrize(
    "question",
    [
        "How many days of paid leave do staff get?",
        "And who sells tents?",
        "What about parental leave?",
        "Is it possible to carry leave over?",
        "How long does it take to get a refund?",
        "Is it true that Fjell Outdoor sells tents?",
        "What time is it in Oslo?",
        "It's raining. Where are the umbrellas?",
        "Is there a dress code?",
        "How many dealers are there?",
        "When did Anders Holm sell his shares?",
        "when did anders holm say he would retire",
        "Before he retired, where did Anders Holm work?",
        "Who lost her badge?",
        "Who announced she would retire?",
        "Whose idea was it to paint the hulls?",
        "Which dealer changed its name?",
        "If a customer complains, who calls them back?",
        "My laptop broke. Who repairs it?",
        "I saw that van again. Who is the driver?",
        "An owner is asking about her dog. What do I tell her?",
        "I know it's late, but who sells tents?",
        "What did the committee decide?",
        "这份文件讲了什么？",
        "这些合同有什么共同点？",
        "Where is the company that makes tents?",
        "What is the company holiday allowance?",
        "What is planned for this year?",
        "Who wrote It Ends with Us?",
        "What does IT support?",
        "kestrel price",
        "其他办公室在哪里？",
        "裴知远什么时候卖了他的股份？",
        "我应该找谁报销呢？",
        "吉他多少钱？",
        "",
    ],
)
def test_a_question_that_stands_alone_is_left_as_it_is(question):
    assert resolve(question, [FOUNDER, MAKER], known_names) == question


def test_a_pronoun_with_nothing_to_stand_for_is_left():
    assert resolve("Where was she born?", [WEIGHT], known_names) == "Where was she born?"
    assert resolve("Where was she born?", [], known_names) == "Where was she born?"


@pytest.mark.parametrize(("question", "lookups"), [("Is she in?", 1), ("Who sells tents?", 0)])
def test_names_are_looked_up_once_and_only_for_a_follow_up(question, lookups):
    asked = []
    resolve(question, [FOUNDER] * 20, lambda text: asked.append(text) or ())
    assert len(asked) == lookups


PIECES = (
    "and what about who why is it she her they there that the of in "
    "'s Ann 2024 price founded ? , . 他 的 呢 谁 该 İ \n"
)
ODD_TEXT = st.lists(st.sampled_from(PIECES.split(" ")) | st.text(max_size=3), max_size=9).map(
    " ".join
)


@settings(max_examples=200, derandomize=True)
@given(
    ODD_TEXT,
    st.lists(st.tuples(ODD_TEXT, st.none() | ODD_TEXT), max_size=3),
    st.sampled_from([1, 1, 100]),
)
def test_odd_text_never_loses_the_question(question, turns, repeats):
    resolved = resolve(question * repeats, [(q * repeats, a) for q, a in turns], known_names)
    assert resolved == question * repeats or (turns and resolved.strip())


@pytest.mark.parametrize(
    ("turn", "follow_up", "resolved"),
    [
        (("Who makes deliveries?", "Gareth Pugh"), "Is he new?", "Is Gareth Pugh new?"),
        (("Where does Ann Voss live?", "Leek"), "And the baker?", "Where does the baker live?"),
    ],
)
def test_a_person_is_not_taken_for_a_company_or_a_thing(turn, follow_up, resolved):
    assert resolve(follow_up, [turn], lambda _: ()) == resolved
