"""Records with chosen outcomes, for what only reads records."""

from eval.harness.records import Outcome, Record
from router.contracts.response import Usage
from router.contracts.routing import RoutingSignals

TOKENS = {"vector": 100, "graph": 300, "long_context": 2000}


def records(number, kind, graph_probability, right_on, question=None, price=None, support=0.9):
    """One question on each fixed route, and its first route on `auto`."""
    probabilities = {"vector": 1 - graph_probability, "graph": graph_probability, "long_context": 0}

    def record(asked, route):
        tokens, accuracy = TOKENS[route], float(route in right_on)
        spent = {"prompt_tokens": tokens, "completion_tokens": 0}
        spent["cost_usd"] = price and price * tokens
        result = {"answer": "x", "accuracy": accuracy, "latency_ms": tokens}
        usage = Usage(llm_calls=1, **spent)
        return Record(
            suite="s",
            id=str(number),
            question=question or f"question {number}",
            type=kind,
            subtype=None,
            answers=["x"],
            status="answered",
            route=asked,
            first_route=route,
            final_route=route,
            abstained=0,
            probabilities=probabilities,
            shipped_probabilities=probabilities,
            **spent | result,
            signals=RoutingSignals(probabilities=probabilities),
            outcomes=[Outcome(route=route, support=support, usage=usage, **result)],
        )

    chosen = "graph" if graph_probability >= 0.35 else "vector"
    return [record("auto", chosen), *(record(route, route) for route in TOKENS)]


def mixed(count=60, **options):
    """Single-hop questions that any route answers, and chains that only `graph` does."""
    return [
        record
        for n in range(count)
        for record in (
            records(n, "multi_hop", 0.8, {"graph"}, **options)
            if n % 2
            else records(n, "single_hop", 0.2, TOKENS, **options)
        )
    ]


def house_style(probability_of_a_chain, kind=None):
    return [
        record
        for n in range(40)
        for record in (
            records(n, kind or "multi_hop", probability_of_a_chain, {"graph"}, f"trace lot {n}")
            if n % 2
            else records(n, kind or "single_hop", 0.1, TOKENS, f"price of item {n}")
        )
    ]
