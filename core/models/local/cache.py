"""The cache of converted models. Converting needs torch, so it runs once, in a subprocess."""

import hashlib
import logging
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from filelock import FileLock

from core.errors import ModelUnavailable
from core.records.documents import digest

logger = logging.getLogger(__name__)

Kind = Literal["encoder", "reranker", "llm", "llm-cuda"]

_LAYOUT = 1  # raise when convert.py writes something different
_LLM_FILES = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]


def model_identity(model: str) -> str:
    """A hub model's name. A folder is known by its content, so that it can move."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return model
    content = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts):
            with path.open("rb") as file:
                content.update(hashlib.file_digest(file, "sha256").digest())
    return f"folder {content.hexdigest()[:16]}"


def is_converted(kind: Kind, model: str, model_folder: Path) -> bool:
    return _target(kind, model, model_folder).is_dir()


def converted(kind: Kind, model: str, model_folder: Path) -> Path:
    target = _target(kind, model, model_folder)
    if target.is_dir():
        return target
    try:
        model_folder.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=model_folder) as scratch:
            if not target.is_dir():
                logger.info("Downloading and converting %s. This happens once.", model)
                _convert(kind, model, Path(scratch) / "model")
                (Path(scratch) / "model").rename(target)
    except OSError as error:
        raise ModelUnavailable(
            f"The model folder {model_folder} can't be written: {error.strerror}. "
            "Set TRIVIUM_MODEL_DIR to another one."
        ) from error
    return target


def _target(kind: Kind, model: str, model_folder: Path) -> Path:
    identity = model_identity(model)
    readable = re.sub(r"\W+", "-", identity)[-60:]
    return model_folder / f"{kind}-{readable}-{digest(identity, _LAYOUT)[:8]}"


def _downloaded(model: str) -> str:
    """Here and not in the subprocess, so that the hub's progress bar shows."""
    from huggingface_hub import snapshot_download

    if (folder := Path(model).expanduser()).is_dir():
        if not (folder / "config.json").is_file():
            raise ModelUnavailable(f"The folder {model!r} holds no model: it has no config.json.")
        return str(folder)
    try:
        return str(snapshot_download(model, allow_patterns=_LLM_FILES))
    except Exception as error:  # the hub's, its HTTP client's or the disk's
        cause = str(error).strip().partition("\n")[0][:300]
        raise ModelUnavailable(
            f"The model {model!r} isn't a folder, and can't be downloaded ({cause}). Check its "
            "name and the network. For offline use, run `trivium models pull` while connected."
        ) from error


def _convert(kind: Kind, model: str, output: Path) -> None:
    source = _downloaded(model) if kind.startswith("llm") else model
    # -P keeps a `core` folder in the working directory from being imported in place of ours.
    command = [sys.executable, "-P", "-m", "core.models.local.export", kind, source, str(output)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stdout.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
        logger.debug("Conversion output:\n%s", result.stderr)
        raise ModelUnavailable(f"The model {model!r} isn't available: {cause}")
