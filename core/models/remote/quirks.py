"""What a provider refuses of a standard request, learned from its first refusal.

No table can know this, since a deployment or a proxy may give any model any name.
"""

import re
from typing import Any

_REFUSALS = (400, 422)
_WANTS_OTHER_LIMIT = re.compile(r"(?:unsupported|not supported|use)\b.*max_completion_tokens", re.S)
_ABOUT_FORMAT = re.compile(r"response[_ ]format|json[_ ](?:schema|object|mode)|structured output")


class Quirks:
    def __init__(self, provider: str) -> None:
        self._refused = {"json_schema"} if provider == "deepseek" else set()

    def applied(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Every prompt with a schema also describes its reply in words, so the schema can go."""
        sent = dict(arguments)
        if "max_tokens" in self._refused:
            sent["max_completion_tokens"] = sent.pop("max_tokens")
        if "temperature" in self._refused:
            del sent["temperature"]
        if "response_format" in sent and "json_object" in self._refused:
            del sent["response_format"]
        elif "response_format" in sent and "json_schema" in self._refused:
            sent["response_format"] = {"type": "json_object"}
        return sent

    def learn(self, error: Exception, sent: dict[str, Any]) -> bool:
        """Whether the request would now be sent in another form."""
        if getattr(error, "status_code", None) not in _REFUSALS:
            return False
        message = str(error).lower()
        if "max_tokens" in sent and _WANTS_OTHER_LIMIT.search(message):
            self._refused.add("max_tokens")
        elif "temperature" in sent and "temperature" in message:
            self._refused.add("temperature")
        elif "response_format" in sent and _ABOUT_FORMAT.search(message):
            self._refused.add(sent["response_format"]["type"])
        else:
            return False
        return True
