"""Turns a public data set's official files into a suite. docs/benchmarks.md says where they are.

python benchmarks/convert.py hotpotqa hotpot_dev_distractor_v1.json --out suites/hotpotqa
"""

import json
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

Fields = dict[str, Any]


class Corpus:
    """Pools the paragraphs that the questions bring, so that each is searched among them all."""

    def __init__(self) -> None:
        self.ids: dict[tuple[str, str], str] = {}

    def add(self, title: str, text: str) -> str:
        return self.ids.setdefault((title, text), f"d{len(self.ids):06d}")


def hotpotqa(text: str, corpus: Corpus) -> Iterator[Fields]:
    """Also 2WikiMultihopQA, which has the same layout."""
    for item in json.loads(text):
        ids = {
            title: corpus.add(title, " ".join(sentence.strip() for sentence in sentences))
            for title, sentences in item["context"]
        }
        yield {
            "id": item["_id"],
            "question": item["question"],
            "answers": [item["answer"]],
            "type": "comparison" if "comparison" in item["type"] else "multi_hop",
            "subtype": item["type"],
            "supporting": sorted({ids[title] for title, _ in item["supporting_facts"]}),
        }


def musique(text: str, corpus: Corpus) -> Iterator[Fields]:
    for item in map(json.loads, filter(None, text.split("\n"))):
        added = [(corpus.add(p["title"], p["paragraph_text"]), p) for p in item["paragraphs"]]
        yield {
            "id": item["id"],
            "question": item["question"],
            "answers": [item["answer"], *item["answer_aliases"]],
            "type": "multi_hop",
            "subtype": item["id"][: len("2hop")],
            "supporting": [id_ for id_, paragraph in added if paragraph["is_supporting"]],
        }


def squad(text: str, corpus: Corpus) -> Iterator[Fields]:
    """Also CMRC 2018, in its SQuAD-style files."""
    for article in json.loads(text)["data"]:
        for paragraph in article["paragraphs"]:
            document_id = corpus.add(article["title"].replace("_", " "), paragraph["context"])
            for item in paragraph["qas"]:
                answers = list(dict.fromkeys(str(answer["text"]) for answer in item["answers"]))
                yield {
                    "id": item["id"],
                    "question": item["question"],
                    "answers": answers,
                    "type": "single_hop" if answers else "unanswerable",
                    "supporting": [document_id] if answers else [],
                }


def qmsum(text: str, corpus: Corpus) -> Iterator[Fields]:
    meeting = json.loads(text)
    turns = (f"{turn['speaker']}: {turn['content']}" for turn in meeting["meeting_transcripts"])
    document_id = corpus.add("", "\n".join(turns))
    for key, kind in (
        ("general_query_list", "summary"),
        ("specific_query_list", "focused_summary"),
    ):
        for item in meeting[key]:
            yield {
                "question": item["query"],
                "answers": [item["answer"]],
                "type": kind,
                "supporting": [document_id],
                "scope": [document_id],
            }


PARSERS: dict[str, Callable[[str, Corpus], Iterator[Fields]]] = {
    "hotpotqa": hotpotqa,
    "2wiki": hotpotqa,
    "musique": musique,
    "squad2": squad,
    "cmrc2018": squad,
    "qmsum": qmsum,
}
DataSet = StrEnum("DataSet", {name: name for name in PARSERS})


def convert(data_set: DataSet, files: list[Path], out: Annotated[Path, typer.Option()]) -> None:
    corpus = Corpus()
    questions = [q for file in files for q in PARSERS[data_set](file.read_text("utf-8"), corpus)]
    documents = [
        {"id": id_, "title": title, "text": text if text.strip() else title}
        for (title, text), id_ in corpus.ids.items()
    ]
    out.mkdir(parents=True, exist_ok=True)
    for name, records in (("corpus", documents), ("questions", questions)):
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        (out / f"{name}.jsonl").write_text("".join(lines), "utf-8")
    print(f"Wrote {len(documents)} documents and {len(questions)} questions to {out}.")


if __name__ == "__main__":
    typer.run(convert)
