"""The config of a benchmark that measures the search alone."""

from typing import Any

from service.config import Config

NO_RERANKER = {"TRIVIUM_RERANK__ENABLED": "false"}
"""For a server."""


def search_only(**sections: Any) -> Config:
    """With no reranker, and a remote model that is never called, so that no local one is loaded."""
    unused = {"model": "openai/unused", "api_base": "http://127.0.0.1:9", "api_key": "unused"}
    return Config.model_validate({"rerank": {"enabled": False}, "llm": unused} | sections)
