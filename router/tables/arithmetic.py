"""A model chooses figures from passages and writes an expression of them. Code works it out."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from core.models.budget import BudgetedLlm
from core.models.calls import first_line
from core.models.llm import Grammar, Prompt
from core.models.prompting import block, escaped, instructions
from core.text.numbers import CURRENCIES
from core.text.terms import words
from router.contracts.plan import Declined
from router.tables.computed import BasisRow, Computed, written
from router.tables.cues import Cues
from router.tables.excerpt import worded
from router.tables.figures import YEAR, Figure, Line, digits, figures_in
from router.tables.lark import either, text, texts, then, up_to
from router.tables.operands import check_operands, compared, direction
from router.tables.proposals import propose

_REPLY_TOKENS, _LONGEST_EXPRESSION = 80, 300
_CONSTANTS = 1, 100
_OPERATORS: dict[type[ast.AST], Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_SIGNS = str.maketrans("−×÷", "-*/", f"{CURRENCIES}%")
_GROUPING = re.compile(r"(?<=\d),(?=\d{3})")
_EXTREMES = {"max": max, "min": min}


async def calculated_by(llm: BudgetedLlm, question: str, lines: Sequence[Line]) -> Computed:
    asked = Cues(question, words(question), ())
    if asked.says("how_many") and (asked.says("above") or asked.says("below")):
        raise Declined("it counts figures, which no expression does")
    reply, support = await propose(llm, prompt_for(question, lines, llm.is_local), _REPLY_TOKENS)
    return calculate(reply, question, lines)._replace(planned_by=llm.name, support=support)


def prompt_for(question: str, lines: Sequence[Line], is_local: bool) -> Prompt:
    numbers = [*(f.number for line in lines for f in line.figures), *_given(question), *_CONSTANTS]
    operands = dict.fromkeys(digits(n) for number in numbers for n in (number, abs(number)))
    term = either(texts(operands), "/[2-9]|1[0-2]/", then(text("("), "start", text(")")))
    start = then("term", up_to(11, text(" + ", " - ", " * ", " / "), "term"))
    if _asks_which(question):
        one = texts(digits(figure.number) for line in lines for figure in line.figures)
        start = then(
            text("max(", "min("), one, text(", "), one, up_to(9, text(", "), one), text(")")
        )
    grammar = Grammar(f"start: {start}\nterm: {term}")
    content = f"{block('sources', worded(lines))}\n\nQuestion: {escaped(question)}"
    return Prompt(instructions(__package__, "calculate"), content, grammar if is_local else None)


def calculate(reply: str, question: str, lines: Sequence[Line]) -> Computed:
    line = first_line(re.sub(r"```\w*", "", reply)).partition("=")[0]
    expression = _GROUPING.sub("", line).translate(_SIGNS).strip()
    try:
        tree = ast.parse(expression * (len(expression) <= _LONGEST_EXPRESSION), mode="eval").body
        result = float(_evaluated(tree))
    except (SyntaxError, ValueError, OverflowError):
        raise Declined("its planner wrote no expression") from None
    except ZeroDivisionError:
        raise Declined(f"{expression} divides by zero") from None
    figures = list(dict.fromkeys(_sources(tree, question, lines)))
    if not figures or not isinstance(tree, ast.BinOp | ast.Call):
        raise Declined("it takes no arithmetic on the sources' figures")
    check_operands(figures, question, lines)
    values: list[str | float]
    if isinstance(tree, ast.Call):
        rivals, way = compared(figures, question, lines), direction(question)
        figures, result = [*rivals], _EXTREMES[way](each.number for each in rivals)
        expression = f"{way}({', '.join(digits(each.number) for each in rivals)})"
        names = [name for each, name in rivals.items() if each.number == result]
        values, said = [*names], " = ".join(names)
    elif _asks_which(question):
        raise Declined("it asks which, and not how much")
    elif "change" in words(question) and _runs_backwards(tree, figures):
        if not isinstance(tree.op, ast.Sub):
            raise Declined(f"{expression} takes the later figure from the earlier")
        return calculate(ast.unparse(ast.BinOp(tree.right, tree.op, tree.left)), question, lines)
    else:
        values, said = [round(result, 9)], written(result, _unit(tree, figures))
    captions = "; ".join(dict.fromkeys(each.caption for each in figures if each.caption))
    under = f", under “{captions}”" * bool(captions)
    origins = "; ".join(f"{each.label}: {each.text}" for each in figures)
    return Computed(
        values=values,
        text=said,
        in_words=f"Calculated as {expression}, from {origins}{under}.",
        rows=[BasisRow({"Figure": f.label, "Value": f.text}, [f.passage_id]) for f in figures],
        total_rows=len(figures),
        read=[line.passage.id for line in lines],
        language="arithmetic",
        query=expression,
        parameters={},
    )


def _asks_which(question: str) -> bool:
    said = words(question)
    opening = " ".join(said[:3]).removeprefix("in ").removeprefix("for ")
    is_choice = opening.startswith(("which", "what year", "when")) or "哪" in said
    return is_choice and Cues(question, said, ()).is_comparative


def _runs_backwards(tree: ast.BinOp, figures: Sequence[Figure]) -> bool:
    """A change is the later figure less the earlier. A model takes them in the question's order."""
    years = [YEAR.findall(each.label)[-1:] for each in figures]
    subtracts = any(isinstance(node, ast.Sub) for node in ast.walk(tree))
    subtracts &= len({abs(each.number) for each in figures}) > 1
    return subtracts and len(years) == 2 and all(years) and years[0] < years[1]


def _evaluated(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(int() | float() as number):
            return Fraction(str(number))
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluated(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_evaluated(left), _evaluated(right))
        case ast.Call(ast.Name(name), [_, _, *_] as arguments, []) if name in _EXTREMES:
            return _EXTREMES[name](map(_evaluated, arguments))
    raise ValueError


def _given(question: str) -> list[float]:
    """As the 3 of "3 nights"."""
    return [number for *_, number, _ in figures_in(question)]


def _operands(node: ast.expr) -> Iterator[float]:
    """Without a 100 that makes a percentage, or the count by which a sum is averaged."""
    match node:
        case ast.BinOp(left, ast.Div(), ast.Constant(count)) if _terms(left) == count != 1:
            yield from _operands(left)
        case ast.BinOp(other, ast.Mult() | ast.Div(), ast.Constant(100)) | ast.BinOp(
            ast.Constant(100), ast.Mult(), other
        ):
            yield from _operands(other)
        case ast.BinOp(left, _, right):
            yield from (*_operands(left), *_operands(right))
        case ast.Call(_, arguments):
            yield from (operand for each in arguments for operand in _operands(each))
        case _:
            yield abs(float(_evaluated(node)))


def _terms(node: ast.expr) -> int:
    is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)
    return _terms(node.left) + _terms(node.right) if is_sum else 1  # type: ignore[attr-defined]


def _sources(tree: ast.expr, question: str, lines: Sequence[Line]) -> Iterator[Figure]:
    """Of equal figures, the one whose label fits the question, in the line with most operands."""
    operands = list(_operands(tree))

    def standing(line: Line) -> tuple[int, bool]:
        return len({abs(each.number) for each in line.figures} & {*operands}), line.is_row

    ranked = [each for line in sorted(lines, key=standing, reverse=True) for each in line.figures]
    ranked.sort(key=lambda each: -len({*words(each.label)}.intersection(words(question))))
    for place, operand in enumerate(operands):
        if equal := [each for each in ranked if abs(each.number) == operand]:
            is_pair = operands == [operand] * 2  # and not the base of a percentage, given twice
            yield equal[min(place * is_pair, len(equal) - 1)]
        elif operand not in (*_given(question), *_CONSTANTS):
            raise Declined(f"{digits(operand)} isn't a figure of the sources or the question")


def _unit(tree: ast.expr, figures: Sequence[Figure]) -> str:
    currencies = {each.unit[0] for each in figures if each.unit[:1] in {*CURRENCIES}}
    scales = {each.unit.lstrip(CURRENCIES) for each in figures} - {"%"}
    products = [n for n in ast.walk(tree) if isinstance(n, ast.BinOp) and _is_product(n)]
    if len(currencies) > 1 or (len(scales) > 1 and not any(map(_is_times, products))):
        raise Declined("its figures are in different units")
    numbers = {abs(each.number) for each in figures}
    divisors = (n.right for n in products if not _is_times(n) and _terms(n.left) != _count(n.right))
    if any(numbers.intersection(_operands(divisor)) for divisor in divisors):
        has_hundred = any(100 in map(_count, (n.left, n.right)) for n in products if _is_times(n))
        return "%" * has_hundred
    if not scales:
        is_gap = any(isinstance(node, ast.Sub) for node in ast.walk(tree))
        return "percentage points" if is_gap else "%"
    return f"{''.join(currencies)}{max(scales)}"


def _is_product(node: ast.BinOp) -> bool:
    return isinstance(node.op, ast.Mult | ast.Div)


def _is_times(node: ast.BinOp) -> bool:
    return isinstance(node.op, ast.Mult)


def _count(node: ast.expr) -> object:
    return node.value if isinstance(node, ast.Constant) else None
