"""A list item's number, in the style that its list names."""

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_CHINESE = "〇一二三四五六七八九"
_LARGEST = 3999


def numeral(number: int, style: str) -> str:
    """The style is how it writes 1: `1`, `01`, `a`, `A`, `i`, `I`, `一` or `①`."""
    if not 0 < number <= _LARGEST:
        return str(number)
    match style:
        case "a" | "A":
            rounds, letter = divmod(number - 1, 26)
            return chr(ord(style) + letter) * (rounds + 1)
        case "i" | "I":
            text = ""
            for letters, value in _ROMAN.items():
                count, number = divmod(number, value)
                text += letters * count
            return text.upper() if style == "I" else text
        case "一" if number < 100:
            tens, units = divmod(number, 10)
            return _CHINESE[tens] * (tens > 1) + "十" * (tens > 0) + _CHINESE[units] * (units > 0)
        case "①" if number <= 20:
            return chr(ord(style) + number - 1)
    return str(number).zfill(2 if style == "01" else 1)
