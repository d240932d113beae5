"""The language that a text is written in."""

from functools import cache
from typing import Any

# The full list has near relatives, such as Galician and Wu, that short texts are mistaken for.
_CODES = (
    "ar bg bn ca cs da de el en es et fa fi fr he hi hr hu id it ja ko lt lv nl no pl pt ro ru sk "
    "sl sr sv sw ta th tl tr uk ur vi zh"
)
_SURE_ENOUGH = 0.6


def language_of(text: str) -> str | None:
    """Its English name. None where it isn't clear, as with a few keywords."""
    from babel import Locale

    return Locale("en").languages.get(language_code(text))


def language_code(text: str) -> str | None:
    code, probability = _identifier().classify(text)
    return code if probability >= _SURE_ENOUGH else None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # loading it takes a second

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(_CODES.split())
    return identifier
