"""What the played model says when a test doesn't script it.

It reads by words alone, so it shows what reached a prompt. What a model understands is tested on
the real one, in tests/router/test_builtin.py.
"""

import json
import re

from core.text.sentences import sentence_spans
from core.text.terms import terms
from tests.corpus import CHAIN, FACT

# Questions whose answer isn't the sentence that shares the most words with them.
ANSWERS = {
    FACT: "28 days",
    CHAIN: "Tromsø",
    "Who makes the Kestrel?": "Nordvik Marine",
    "Who founded Fjell Outdoor?": "Anders Holm",
    "Where was Ingrid Solheim born?": "Tromsø",
    "Which customer was using the bike whose steering went slack in January?": "Quillfeather",
    "Who founded Nordvik Marine?": "Ingrid Solheim",
    "What is Maren Pellowick's salary?": "a figure that no document holds",
    "Who is the managing director?": "Maren Pellowick",
    "How long is the warranty on the frame and fork?": "seven years",
    "When is the first service?": "300 km",
    "Who keeps the spare key?": "Ingrid Solheim",
    "and where was Ingrid Solheim born?": "Tromsø",
}
_CHECK = re.compile(r"^Check \d+:\n(.*?)(?=\n\nCheck \d+:|\n\nAnswer each of these)", re.S | re.M)
_NAME = re.compile(r"[A-Z][a-zø]+ [A-Z][a-zø]+")


def is_aside(body):
    task, content = _turns(body)
    is_check = bool(_CHECK.search(content)) and not task.startswith("You decide")
    return is_check or task.startswith("You turn a message") or is_hop(body)


def is_hop(body):
    return _turns(body)[0].startswith("You take the next step")


def checks_in(body):
    return _CHECK.findall(_turns(body)[1])


def verdicts(*answers):
    return "\n".join(f"{n}. Read. {'Yes' if yes else 'No'} 95" for n, yes in enumerate(answers, 1))


def aside(body):
    content = _turns(body)[1]
    if checks := checks_in(body):
        return verdicts(*(_holds(check, content.partition("Check 1:")[0]) for check in checks))
    return json.dumps({"questions": [content.rpartition("Message: ")[2]]})


def reply(body):
    task, content = _turns(body)
    question = content.rpartition("Question: ")[2]
    if task.startswith("You rewrite"):
        conversation, _, question = content.rpartition("follow-up: ")
        names = _NAME.findall(conversation.rpartition("A: ")[2].partition("\n")[0])
        return re.sub(r"\bs?he\b", names[-1], question) if names else question
    if task.startswith(("You answer a question about a table", "You write the arithmetic")):
        return "NONE"
    if task.startswith("You divide"):
        if listed := re.fullmatch(r"Give me the (.+), (.+) and (.+) of (.+)\.", question):
            *facts, name = listed.groups()
            return json.dumps({"questions": [f"What is the {each} of {name}?" for each in facts]})
        return json.dumps({"questions": re.findall(r"\w[^?]*\?", question) or [question]})
    if task.startswith("You decide"):
        return verdicts(*(place == 0 for place, _ in enumerate(checks_in(body))))
    sources = content.partition("<sources>\n")[2].partition("\n</sources>")[0]
    if task.startswith("You answer a question"):  # from notes, which have their citations
        return "\n".join(note.rpartition("? ")[2] for note in sources.split("\n\n"))
    passages = re.findall(r"^\[(\d+)\] ([^\n]*)\n(.*?)(?=\n\n\[\d+\] |\Z)", sources, re.S | re.M)
    if task.startswith("You write the summary"):
        return " ".join(f"{_sentences(text)[0]} [{n}]" for n, _, text in passages[:3])
    if known := ANSWERS.get(question):
        return next(
            (f"{known} [{n}]" for n, _, text in sorted(passages) if known in text), "NO_ANSWER"
        )
    asked = {*terms(question)}
    lines = [
        (len(asked & {*terms(sentence)}) + len(asked & {*terms(caption)}) / 2, f"{sentence} [{n}]")
        for n, caption, text in passages
        for sentence in _sentences(text)
    ]
    shared, best = max(lines, key=lambda line: line[0], default=(0, ""))
    return best if shared and shared >= len(asked) / 3 else "NO_ANSWER"


def _holds(check, sources):
    if "Claim: " in check:
        excerpt, _, claim = check.partition("Claim: ")
        claim = claim.partition("\n\n")[0].rpartition('" is: ')[2]
        said, held = {*terms(claim)}, {*terms(sources + excerpt)}
        return 2 * len(said - held) <= len(said) and not any(map(str.isdigit, said - held))
    if check.startswith("Request:") and "a summary" not in check:
        return "theme" in check.partition("\n")[0]
    if "a human being" in check:
        return bool(_NAME.search(check))
    if "information is missing" in check:
        return "don't say" in check
    return not check.startswith(("Sentence:", "First answer:"))


def _sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


def _turns(body):
    messages = [message["content"] for message in body.get("messages", [])]
    return messages if len(messages) == 2 else ("", "")
