"""What a server counts, in Prometheus' format. No label holds a question, a document or a key."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from core.errors import StoreError
from core.stores.stores import Stores
from router.contracts.response import QueryResponse, Usage
from router.contracts.routing import AUTO_ROUTES
from service.app.shared import Shared, Tally

_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)


class Metrics:
    def __init__(self, stores: Stores, shared: Shared) -> None:
        self.registry = CollectorRegistry()
        registry = None if shared.metrics_folder else self.registry

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"trivium_{name}", meaning, labels, registry=registry)

        self._queries = counter("queries", "Queries, by the last route tried.", "route", "status")
        self._tokens = counter("tokens", "Models' tokens.", "route", "kind")
        self._cost = counter("cost_usd", "Models' cost, where the price is known.", "route")
        self._escalations = counter("escalations", "Moves to the next route.", "route", "to")
        self._abstentions = counter("abstentions", "Queries left unanswered.", "route")
        self._cache_hits = counter("cache_hits", "Queries answered from the cache.")
        self._warnings = counter("warnings", "Warnings in responses.", "code")
        self._seconds = Histogram(
            "trivium_query_seconds", "Latency.", ["route"], buckets=_SECONDS, registry=registry
        )
        self.responses = counter("http_responses", "Responses, health checks aside.", "status")
        self.registry.register(_Gauges(stores, shared.requests))
        if shared.metrics_folder:  # every worker's counts, and the primary's use of the machine
            MultiProcessCollector(self.registry, shared.metrics_folder)  # type: ignore[no-untyped-call]
        ProcessCollector(
            pid=os.getppid if shared.metrics_folder else os.getpid, registry=self.registry
        )
        for route in AUTO_ROUTES:  # a series that first appears at 1 shows no increase
            for each in (self._cost, self._abstentions, self._seconds):
                each.labels(route)
            for kind in ("prompt", "completion"):
                self._tokens.labels(route, kind)
            for status in ("answered", "abstained", "retrieved", "failed"):
                self._queries.labels(route, status)

    def count_query(self, response: QueryResponse, usage: Usage) -> None:
        """`usage` leaves out what a resumed run was counted for when it paused."""
        route = response.route
        self._queries.labels(route, response.status).inc()
        self._seconds.labels(route).observe(response.latency_ms.total / 1000)
        self._tokens.labels(route, "prompt").inc(usage.prompt_tokens)
        self._tokens.labels(route, "completion").inc(usage.completion_tokens)
        self._cost.labels(route).inc(usage.cost_usd or 0)
        self._abstentions.labels(route).inc(response.status == "abstained")
        self._cache_hits.inc(bool(response.cached))
        has_escalated = not (response.flow or response.cached)
        for earlier, later in pairwise(response.routing.attempts if has_escalated else []):
            self._escalations.labels(earlier.route, later.route).inc()
        for warning in response.warnings:
            self._warnings.labels(warning.code).inc()


class _Gauges(Collector):
    def __init__(self, stores: Stores, requests: Tally) -> None:
        self._stores, self._requests = stores, requests

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily(
            "trivium_http_in_flight", "Requests admitted.", self._requests.total
        )
        family = GaugeMetricFamily(
            "trivium_index_lag_changes",
            "Changes in the catalog that an index doesn't hold yet.",
            labels=["store", "collection"],
        )
        with suppress(StoreError):  # the other metrics matter most during an outage
            for labels, changes in self._stores.lag().items():
                family.add_metric(labels, changes)
        yield family
