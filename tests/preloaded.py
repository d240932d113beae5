"""What the process that tests fork imports and loads, so that no fork has to."""

import gc
from importlib import import_module

from core.models.entities.recognition import shipped_model
from core.stores.migrations import known_formats
from core.text.language import language_of
from router.search.spelling import _english

for module in (
    "core.models.remote.llm",
    "litellm.proxy.openai_files_endpoints.common_utils",  # its first call imports this
    "onnxruntime",
    "openai.resources",
    "pytest",  # a fork loads its parent's main module again
    "service.app.doctor",
    "service.cli.commands",
    "service.cli.evaluation_views",
    "service.cli.ingest_views",
    "service.http.server",
    "tests.forks",
):
    import_module(module)

known_formats(), language_of(""), shipped_model(), _english()
gc.freeze()  # or each fork's collector would walk all of that, and so copy it
