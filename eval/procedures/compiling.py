"""Has a model write a procedure as a flow, and sends it back until the host finds no problem."""

import re
from collections.abc import Sequence
from pathlib import Path

from core.errors import InvalidInput, ModelError, TooLarge
from core.models.llm import Completion, Llm, Prompt, size_of
from core.models.prompting import block, instructions
from core.text import files
from eval.procedures.citing import MOST_LINES, quoted, unfounded
from eval.procedures.written import PLAIN, Procedure
from router.flows.files import parse_flow
from router.flows.format import Definition

_REPLY_TOKENS = 4096  # a flow is longer than the answers that llm.max_output_tokens is set for
_MOST_BYTES_A_TOKEN = 12  # three characters, in the widest encoding
_MOST_PROBLEMS = 20
_FENCED = re.compile(r"^```\w* *\n(.*)^``` *$", re.DOTALL | re.MULTILINE)


class Compiler:
    def __init__(self, llm: Llm, max_repairs: int) -> None:
        self._llm, self._max_repairs = llm, max_repairs
        self._reply_tokens = max(llm.max_output_tokens, min(_REPLY_TOKENS, llm.context_tokens // 4))
        self.calls: list[Completion] = []
        self.attempt = ""
        """The last flow that the model wrote, right or not."""

    def check_size(self, file: Path) -> None:
        """So that a text which can't fit isn't even read."""
        most = self._llm.context_tokens * _MOST_BYTES_A_TOKEN
        if file.suffix.lower() in PLAIN and files.file_size(file) > most:
            raise self._too_long(file)

    async def compile(self, procedure: Procedure) -> Definition:
        problems: list[str] = []
        for _ in range(1 + self._max_repairs):
            prompt = self._prompt(procedure, problems)
            if size_of(self._llm, prompt) + self._reply_tokens > self._llm.context_tokens:
                if not problems:
                    raise self._too_long(procedure.file)
                raise self._failure("A repair wouldn't fit its window", problems)
            self.attempt = await self._ask(prompt, procedure)
            try:
                flow = parse_flow(self.attempt, "The flow")
            except InvalidInput as error:
                problems = str(error).split("\n")
                continue
            if not (problems := unfounded(flow, procedure)[:_MOST_PROBLEMS]):
                return quoted(flow, procedure).model_copy(update={"draft": True})
        raise self._failure("Raise --max-repairs, or try a stronger model", problems)

    def _prompt(self, procedure: Procedure, problems: Sequence[str]) -> Prompt:
        task = instructions(__package__, "compile").replace("MOST_LINES", str(MOST_LINES))
        source = block("source", procedure.numbered)
        if not problems:
            return Prompt(task, source)
        blocks = source, block("answer", self.attempt), block("notes", "\n".join(problems))
        return Prompt(f"{task}\n\n{instructions(__package__, 'repair')}", "\n\n".join(blocks))

    async def _ask(self, prompt: Prompt, procedure: Procedure) -> str:
        reply = await self._llm.complete(prompt, self._reply_tokens, bill=self.calls.append)
        subject = f"The model {self._llm.name!r}"
        if reply.refused:
            raise ModelError(f"{subject} refused to compile {procedure.file}.")
        if reply.truncated:
            self.attempt = reply.text
            raise ModelError(
                f"{subject} hadn't finished the flow after {self._reply_tokens:,} tokens. "
                "Split the procedure, or raise llm.max_output_tokens. A quarter of the "
                "model's window is the most."
            )
        if reply.text.strip(" \n`.") == "NO_PROCEDURE":
            raise InvalidInput(f"{subject} found no procedure in {procedure.file}.")
        fenced = _FENCED.search(reply.text)
        return fenced[1] if fenced else reply.text

    def _too_long(self, file: Path) -> TooLarge:
        assumed = " (assumed: set llm.context_tokens)" * self._llm.context_is_assumed
        return TooLarge(
            f"{file} doesn't fit the window of {self._llm.name!r}, {self._llm.context_tokens:,} "
            f"tokens{assumed}, with the instructions and a flow. Split it, or use a larger model."
        )

    def _failure(self, advice: str, problems: Sequence[str]) -> ModelError:
        said = "".join(f"\n  {problem}" for problem in problems)
        return ModelError(f"The model {self._llm.name!r} wrote no sound flow. {advice}.{said}")
