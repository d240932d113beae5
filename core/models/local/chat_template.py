"""A model's own chat template, rendered as transformers would, without importing it."""

import json
import re
from itertools import chain, cycle
from pathlib import Path

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from core.errors import ModelError

_TRAINING_TAGS = re.compile(r"\{%-?\s*(?:end)?generation\s*-?%\}")
_EXAMPLE = re.compile(r"\s*<example>\n(.*?)\n<reply>(.*?)</reply>\n</example>", re.DOTALL)


class ChatTemplate:
    def __init__(self, folder: Path) -> None:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        settings = json.loads((folder / "tokenizer_config.json").read_text("utf-8"))
        known = {name: value for name, value in settings.items() if name.endswith("_token")}
        # No date, so that a prompt's reply doesn't change from one day to the next.
        known |= {"strftime_now": lambda _: "", "enable_thinking": False}
        source = (folder / "chat_template.jinja").read_text("utf-8")
        self._template = environment.from_string(_TRAINING_TAGS.sub("", source), globals=known)

    def render(self, instructions: str, content: str) -> str:
        """Up to where the model's reply begins."""
        task, *examples = _EXAMPLE.split(instructions)
        del examples[2::3]  # what stands between them
        roles = chain(["system"], cycle(["user", "assistant"]))
        said = zip(roles, [task, *examples, content], strict=False)
        turns = [{"role": role, "content": text} for role, text in said]
        try:
            return self._template.render(messages=turns, add_generation_prompt=True)
        except TemplateError as error:
            raise ModelError(
                f"The model's chat template takes no system turn ({error})."
            ) from error
