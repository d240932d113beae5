import json

import pytest

from benchmarks.convert import convert
from eval.suites.format import load_suite

QUESTION = {"question": "Where?", "answer": "Oslo"}
OFFICIAL = {
    "hotpotqa": [
        QUESTION
        | {"_id": "1", "type": "bridge", "supporting_facts": [["B", 0], ["B", 1]]}
        | {"context": [["A", ["No."]], ["B", ["In", " Oslo."]]]}
    ],
    "musique": QUESTION
    | {"id": "2hop__1", "answer_aliases": []}
    | {"paragraphs": [{"title": "B", "paragraph_text": "In Oslo.", "is_supporting": True}]},
    "squad2": {
        "data": [
            {
                "title": "B",
                "paragraphs": [
                    {
                        "context": "In Oslo.",
                        "qas": [QUESTION | {"id": "1", "answers": [{"text": "Oslo"}]}],
                    }
                ],
            }
        ]
    },
    "qmsum": {
        "meeting_transcripts": [{"speaker": "Chair", "content": "In Oslo."}],
        "general_query_list": [{"query": "Where?", "answer": "Oslo"}],
        "specific_query_list": [],
    },
}


@pytest.mark.parametrize("name", OFFICIAL)
def test_an_official_file_becomes_a_suite_whose_support_holds_the_answer(tmp_path, name):
    (tmp_path / "official").write_text(json.dumps(OFFICIAL[name]))
    convert(name, [tmp_path / "official"], tmp_path)
    suite = load_suite(tmp_path)
    (case,) = suite.cases
    (support,) = [document for document in suite.documents if document.id in case.supporting]
    assert case.answers == ["Oslo"] and support.text.endswith("In Oslo.")
