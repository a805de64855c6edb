"""What `/metrics` tells Prometheus. No label comes from a client."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from rsel.server.live import LiveIndex
from rsel.server.workers import Workers


class Metrics:
    def __init__(self, index: LiveIndex, workers: Workers) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "rsel_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "rsel_request_seconds",
            "Time to answer, waiting included.",
            ["route"],
            registry=registry,
        )
        self.confidence = Histogram(
            "rsel_best_confidence",
            "Confidence of the best suggestion; 0 if there was none.",
            buckets=[tenth / 10 for tenth in range(1, 11)],
            registry=registry,
        )
        self.feedback = Counter("rsel_feedback", "Feedback saved.", ["action"], registry=registry)
        for name, meaning, read in (
            ("index_version", "The version being served.", lambda: index.current.version),
            ("index_stale", "1 while the index on disk is unusable.", lambda: bool(index.problem)),
            ("requests_admitted", "Requests with a worker or waiting.", lambda: workers.admitted),
        ):
            Gauge(f"rsel_{name}", meaning, registry=registry).set_function(read)

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
