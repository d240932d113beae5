"""An Office equation (OMML) on one line, as a programmer would type it: `(a+b)/2`, `x^2`."""

import re
from typing import Any

_ATOM = re.compile(r"\d+(\.\d+)?|[^\W\d]|∞|\([^()]*\)")
_FORMS = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "sPre": "_{sub}^{sup}{e}",
    "limLow": "{e}_{lim}",
    "limUpp": "{e}^{lim}",
}


def linear(element: Any) -> str:
    kind = _kind(element)
    if kind == "t":
        return str(element.text or "").replace("\u2061", " ")  # the sign for applying a function
    if kind.endswith("Pr") or kind == "del":
        return ""
    parts = [(_kind(child), linear(child)) for child in element]
    named, each = dict(parts), [text for name, text in parts if name in ("e", "mr")]
    if form := _FORMS.get(kind):
        filled = re.sub(r"{(\w+)}", lambda name: _grouped(named.get(name[1], ""), name[1]), form)
        return f" {filled} " if kind == "f" else filled
    match kind:
        case "d":
            inside = _setting(element, "sepChr", "|").join(each).strip()
            return _setting(element, "begChr", "(") + inside + _setting(element, "endChr", ")")
        case "rad":
            root = _grouped(named.get("e", ""))
            return f"{root}^(1/{named['deg']})" if named.get("deg") else f"√{root}"
        case "nary":
            limits = (("_", named.get("sub")), ("^", named.get("sup")))
            bounds = "".join(mark + _grouped(text) for mark, text in limits if text)
            return f"{_setting(element, 'chr', '∫')}{bounds} {''.join(each)}"
        case "func":
            return f" {named.get('fName', '')} {''.join(each)}"
        case "acc" | "bar":
            return "".join(each) + _setting(element, "chr", "\u0302" if kind == "acc" else "\u0305")
        case "m" | "eqArr":
            return "; ".join(each)
        case "mr":
            return ", ".join(each)
    return "".join(text for _, text in parts)


def _grouped(text: str, role: str = "") -> str:
    text = text.strip()
    is_name = role == "e" and text.isalpha()
    return text if is_name or _ATOM.fullmatch(text) else f"({text})"


def _setting(element: Any, name: str, default: str) -> str:
    found = element.find(f"{{*}}{_kind(element)}Pr/{{*}}{name}")
    return default if found is None else "".join(found.attrib.values())


def _kind(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
