"""The subprocess that converts a model to int8. On failure its last line of output says why."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from core.errors import ModelUnavailable
from core.models.encoder import unit_vector

_SAMPLE = "The night ferry leaves Tromsø at 21:40 and calls at three islands on its way north."
_MIN_COSINE = 0.95


def load_sentence_transformer(model: str, device: str | None = "cpu") -> Any:
    """With no `device`, on a GPU if there is one."""
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(_source(model), device=device).float().eval()
    except Exception as error:
        raise _not_loaded(error) from error


def encoder_description(transformer: Any) -> dict[str, Any]:
    prompts = transformer.prompts
    passage_prompts = (prompts.get(name) for name in ("document", "passage", "corpus"))
    return {
        "window": transformer.max_seq_length,
        "unknown_token": transformer.tokenizer.unk_token_id,
        "query_prefix": prompts.get("query") or "",
        "passage_prefix": next(filter(None, passage_prompts), ""),
        "tokenizer": transformer.tokenizer.backend_tokenizer.to_str(),
    }


def convert_encoder(model: str, output: Path) -> None:
    transformer = load_sentence_transformer(model)
    output.mkdir()
    try:
        _export(transformer, output / "model.onnx")
        (output / "encoder.json").write_text(json.dumps(encoder_description(transformer)))
    except Exception as error:
        raise ModelUnavailable(
            f"it can't be converted to int8 ONNX ({_first_line(error)}). "
            'Set runtime = "torch" under [embedding] to run it as it is.'
        ) from error


def convert_reranker(model: str, output: Path) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(_source(model))
        network = AutoModelForSequenceClassification.from_pretrained(_source(model)).float().eval()
    except Exception as error:
        raise _not_loaded(error) from error
    if network.config.num_labels != 1:
        raise ModelUnavailable("it isn't a cross-encoder that gives one score.")
    has_types = "token_type_ids" in tokenizer.model_input_names

    class OnePair(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, pair: torch.Tensor) -> Any:
            """`pair` has a row of token ids and a row of their types."""
            types = {"token_type_ids": pair[1:]} if has_types else {}
            return self.network(input_ids=pair[:1], **types).logits

    output.mkdir()
    example = tokenizer.backend_tokenizer.encode("a question", "a short example")
    _to_int8_onnx(OnePair(), torch.tensor([example.ids, example.type_ids]), output / "model.onnx")
    tokenizer.backend_tokenizer.save(str(output / "tokenizer.json"))


def convert_llm(folder: str, output: Path, device: str = "cpu") -> None:
    from onnxruntime_genai.models import builder

    from core.models.local.quantization import quantize

    save = builder.Model.save_model

    def save_quantized(self: Any, target: str) -> None:
        if device == "cpu":
            quantize(self.model)
        save(self, target)

    precision = "fp32" if device == "cpu" else "fp16"
    job = folder, folder, str(output), precision, device, str(output.with_name("scratch"))
    try:
        options = builder.parse_extra_options(*job, ["hf_token=false", "shared_embeddings=false"])
        # The builder has no hook here, and would first write 4 bytes a weight to the disk.
        with patch.object(builder.Model, "save_model", save_quantized):
            builder.create_model(*job, **options)
    except Exception as error:
        raise ModelUnavailable(f"it can't be converted to ONNX ({_first_line(error)}).") from error
    if not (output / "chat_template.jinja").exists():
        raise ModelUnavailable("it has no chat template. Name an instruct model.")


def _export(transformer: Any, path: Path) -> None:
    """Pooling and any later layers go into the graph, so serving needs to know none of them."""
    import onnxruntime
    import torch

    class OneText(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.transformer = transformer

        def forward(self, ids: torch.Tensor) -> Any:
            features = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
            return self.transformer(features)["sentence_embedding"]

    _to_int8_onnx(
        OneText(), torch.tensor([transformer.tokenizer("a short example").input_ids]), path
    )
    ids = np.array([transformer.tokenizer(_SAMPLE).input_ids])
    quantized = onnxruntime.InferenceSession(path).run(None, {"ids": ids})[0][0]
    cosine = unit_vector(quantized) @ unit_vector(transformer.encode(_SAMPLE, prompt=""))
    if cosine < _MIN_COSINE:
        raise ValueError(f"its vectors would change: cosine {cosine:.2f}")


def _to_int8_onnx(module: Any, example: Any, path: Path) -> None:
    import torch
    from onnxruntime.quantization import quantize_dynamic

    full_precision = path.with_name("fp32.onnx")
    torch.onnx.export(
        module.eval(),
        (example,),
        full_precision,
        input_names=["ids"],
        dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
        external_data=False,
        verbose=False,
    )
    # Per-channel scales lift MiniLM's cosine to fp32 from 0.95 to 0.99. The reduced range
    # avoids overflow on processors without VNNI.
    quantize_dynamic(
        full_precision, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
    )
    full_precision.unlink()


def _source(model: str) -> str:
    return str(Path(model).expanduser()) if model.startswith("~") else model


def _not_loaded(error: Exception) -> ModelUnavailable:
    return ModelUnavailable(
        f"it can't be downloaded or loaded ({_first_line(error)}). Check its name and the "
        "network. For offline use, run `trivium models pull` while connected."
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


_CONVERTERS: dict[str, Callable[[str, Path], None]] = {
    "encoder": convert_encoder,
    "reranker": convert_reranker,
    "llm": convert_llm,
    "llm-cuda": partial(convert_llm, device="cuda"),
}

if __name__ == "__main__":
    kind, name, folder = sys.argv[1:]
    try:
        _CONVERTERS[kind](name, Path(folder))
    except ModelUnavailable as failure:
        print(f"\n{failure}")
        raise
