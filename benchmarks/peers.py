"""The pipelines that Trivium's speed is compared with. This runs in an environment of its own.

It reads a line of JSON with the passages, then one for each question, and answers each line with
the seconds that it took.
"""

import json
import sys
import time
from collections.abc import Callable

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TOP_K = 5

Search = Callable[[str], object]
Index = Callable[[list[str]], Search]


def plain() -> Index:
    from qdrant_client import QdrantClient, models
    from sentence_transformers import SentenceTransformer

    model, client = SentenceTransformer(MODEL), QdrantClient(":memory:")

    def index(texts: list[str]) -> Search:
        vectors = model.encode(texts)
        layout = models.VectorParams(size=vectors.shape[1], distance=models.Distance.COSINE)
        client.create_collection("passages", layout)
        client.upload_collection("passages", vectors, [{"text": text} for text in texts])
        return lambda question: client.query_points("passages", model.encode(question), limit=TOP_K)

    return index


def llama_index() -> Index:
    from llama_index.core import VectorStoreIndex
    from llama_index.core.schema import TextNode
    from llama_index.embeddings.huggingface import HuggingFaceEmbedding

    model = HuggingFaceEmbedding(MODEL)

    def index(texts: list[str]) -> Search:
        built = VectorStoreIndex([TextNode(text=text) for text in texts], embed_model=model)
        return built.as_retriever(similarity_top_k=TOP_K).retrieve

    return index


def main() -> None:
    index = {"plain": plain, "llama_index": llama_index}[sys.argv[1]]()
    search = None
    for line in sys.stdin:
        given, started = json.loads(line), time.perf_counter()
        if search:
            search(given)
        else:
            search = index(given)
        print(time.perf_counter() - started, flush=True)


if __name__ == "__main__":
    main()
