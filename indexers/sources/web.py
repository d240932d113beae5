"""Fetches from one web site, and never from another."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import TypeVar

import httpx
import tenacity

from indexers.sources.connectors import OUTAGES_IN_A_ROW, PASSING_STATUSES, Visit, refusal

Result = TypeVar("Result")

_ATTEMPTS, _FIRST_WAIT_S = 4, 1.0
_MOST_REDIRECTS = 10
_SILENCE_S = 60
_NAP_S = 0.25


class Site:
    """A site is a scheme, a host and a port. Requests go one at a time."""

    def __init__(self, visit: Visit) -> None:
        source, self._pause = visit.source, visit.pause
        self.home, self._timeout_s = httpx.URL(source.url), source.timeout_s
        self._not_before, self._outages = 0.0, 0
        password = source.revealed_password()
        self._client = visit.resources.enter_context(
            httpx.Client(
                auth=(source.username or "", password) if password else None,
                headers={"User-Agent": f"Trivium/{version('trivium-rag')}"},
                timeout=min(_SILENCE_S, source.timeout_s),
            )
        )

    @property
    def is_down(self) -> bool:
        """One page that always times out is no outage."""
        return self._outages >= OUTAGES_IN_A_ROW

    def holds(self, url: httpx.URL) -> bool:
        return _origin(url) == _origin(self.home) and not url.userinfo

    def fetch(
        self, method: str, url: httpx.URL, take: Callable[[httpx.Response], Result]
    ) -> Result:
        """`take` gets a successful response, whose body is still to be read."""
        deadline = time.monotonic() + self._timeout_s

        def attempt() -> Result:
            if self._not_before > deadline:
                raise ConnectionError("the server has asked for a longer wait than `timeout_s`")
            self._nap(self._not_before - time.monotonic())
            with self._response(method, url) as response:
                return take(response)

        def may_pass(error: BaseException) -> bool:
            return isinstance(error, ConnectionError) and self._not_before <= deadline

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(may_pass),
            stop=tenacity.stop_after_attempt(_ATTEMPTS)
            | tenacity.stop_before_delay(self._timeout_s),
            wait=tenacity.wait_exponential(multiplier=_FIRST_WAIT_S),
            sleep=self._nap,
            reraise=True,
        )
        outages, self._outages = self._outages, 0
        try:
            return retrying(attempt)
        except ConnectionError:
            self._outages = outages + 1
            raise

    def body(self, response: httpx.Response, most: int) -> bytes:
        data, deadline = bytearray(), time.monotonic() + self._timeout_s
        for part in response.iter_bytes():
            data += part
            if len(data) > most:
                raise OSError(f"it has more than {most:,} bytes")
            if time.monotonic() > deadline:
                raise OSError(f"it took over {self._timeout_s:g} s, the source's `timeout_s`")
        return bytes(data)

    @contextmanager
    def _response(self, method: str, url: httpx.URL) -> Iterator[httpx.Response]:
        try:
            for _ in range(_MOST_REDIRECTS):
                if not self.holds(url):
                    raise OSError(f"it leads off the site, to {site_of(url)}")
                with self._client.stream(method, url) as response:
                    if response.next_request:
                        url = response.next_request.url
                        continue
                    self._check(response)
                    yield response
                    return
        except (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError) as error:
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise ConnectionError(f"the connection failed ({cause})") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise OSError(f"the reply was bad ({type(error).__name__})") from None
        raise OSError("it redirects too often")

    def _check(self, response: httpx.Response) -> None:
        if response.status_code in PASSING_STATUSES:
            self._not_before = time.monotonic() + _seconds(response.headers.get("retry-after", ""))
        if response.status_code != httpx.codes.OK:
            raise refusal(response.status_code)

    def _nap(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._pause()
            time.sleep(min(left, _NAP_S))


def site_of(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _origin(url: httpx.URL) -> tuple[str, bytes, int | None]:
    return url.scheme, url.raw_host, url.port


def _seconds(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
