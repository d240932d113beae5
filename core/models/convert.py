"""The subprocess that converts a model to int8. On failure its last line of output says why."""

import json
import sys
from pathlib import Path
from typing import Any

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


def convert_reader(model: str, output: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    try:
        converter = TransformersConverter(_source(model), copy_files=["tokenizer.json"])
        converter.convert(str(output), quantization="int8")
    except Exception as error:
        raise _not_loaded(error) from error


def _export(transformer: Any, path: Path) -> None:
    """Pooling and any later layers go into the graph, so serving needs to know none of them."""
    import onnxruntime
    import torch
    from onnxruntime.quantization import quantize_dynamic

    class OneText(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.transformer = transformer

        def forward(self, ids: torch.Tensor) -> Any:
            features = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
            return self.transformer(features)["sentence_embedding"]

    full_precision = path.with_name("fp32.onnx")
    torch.onnx.export(
        OneText().eval(),
        (torch.tensor([transformer.tokenizer("a short example").input_ids]),),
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

    ids = np.array([transformer.tokenizer(_SAMPLE).input_ids])
    quantized = onnxruntime.InferenceSession(path).run(None, {"ids": ids})[0][0]
    cosine = unit_vector(quantized) @ unit_vector(transformer.encode(_SAMPLE, prompt=""))
    if cosine < _MIN_COSINE:
        raise ValueError(f"its vectors would change: cosine {cosine:.2f}")


def _source(model: str) -> str:
    return str(Path(model).expanduser()) if model.startswith("~") else model


def _not_loaded(error: Exception) -> ModelUnavailable:
    return ModelUnavailable(
        f"it can't be downloaded or loaded ({_first_line(error)}). Check its name and the "
        "network. For offline use, run `trivium models pull` while connected."
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


if __name__ == "__main__":
    kind, name, folder = sys.argv[1:]
    try:
        {"encoder": convert_encoder, "reader": convert_reader}[kind](name, Path(folder))
    except ModelUnavailable as failure:
        print(f"\n{failure}")
        raise
