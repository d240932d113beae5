"""The OpenID provider, through Authlib: its code flow, its signing keys and its access tokens."""

import asyncio
import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from joserfc import jwt
from joserfc.errors import ExpiredTokenError, InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from core.errors import TryLater, Unauthenticated
from service.app.people import Identity, claim_at
from service.config.oidc import OidcSettings
from service.http.failures import MCP_PATH

logger = logging.getLogger(__name__)

# Only those with a public key. With HS256, whoever can check a token can also make one.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_SIGNATURES = JWSRegistry(algorithms=[*_ALGORITHMS, "EdDSA", "Ed25519"], strict_check_header=False)
_CLOCK_SKEW_S = 60
_TIMEOUT_S = 10
_KEYS_FRESH_S = 300  # so that a key that the provider has withdrawn stops working
_KEYS_USABLE_S = 3600  # while the provider is down
_FETCHES_APART_S = 5  # so that made-up key ids can't turn this server against the provider


class Provider:
    """Nothing is fetched before it is needed, so keys keep working while the provider is down."""

    def __init__(self, settings: OidcSettings) -> None:
        assert settings.issuer and settings.public_url
        self._settings, self._issuer, self._home = settings, settings.issuer, settings.public_url
        secret = settings.client_secret
        self._client: Any = OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=secret.get_secret_value() if secret else None,
            server_metadata_url=f"{self._issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(settings.scopes),
                "code_challenge_method": "S256",
                "timeout": _TIMEOUT_S,
            },
        )
        self._callback = f"{self._home}/auth/callback"
        audiences = settings.audiences or [self._home, f"{self._home}/", self._home + MCP_PATH]
        self._claims = jwt.JWTClaimsRegistry(
            leeway=_CLOCK_SKEW_S,
            iss={"essential": True, "value": self._issuer},
            aud={"essential": True, "values": audiences},
            sub={"essential": True},
            exp={"essential": True},
        )
        self._keys = KeySet([])
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = asyncio.Lock()

    async def begin(self, **parameters: str) -> dict[str, str]:
        """The `url` to send a browser to, with its `state`, `nonce` and `code_verifier`."""
        with self._reached():
            await self._discover()
            return dict(await self._client.create_authorization_url(self._callback, **parameters))

    async def finish(self, code: str, code_verifier: str, nonce: str) -> tuple[Identity, str]:
        """Who signed in, and their ID token."""
        claim = self._settings.groups_claim
        with self._reached():
            metadata = await self._discover()
            try:
                token = await self._client.fetch_access_token(
                    self._callback, code=code, code_verifier=code_verifier
                )
                await self._current_keys(_FETCHES_APART_S)  # Authlib reads the same ones
                claims = await self._client.parse_id_token(token, nonce, leeway=_CLOCK_SKEW_S)
                if not claims:
                    raise ValueError("it sent no ID token")
                if claim_at(claims, claim) is None and metadata.get("userinfo_endpoint"):
                    more = await self._client.userinfo(token={**token, "userinfo": claims})
                    claims = {**more, **claims}
            except AuthlibBaseError as error:
                logger.warning("The sign-in provider's reply was refused: %s", error)
                raise Unauthenticated("The sign-in provider didn't confirm who you are.") from error
        return Identity.of(claims, claim), token["id_token"]

    async def sign_out_url(self, id_token: str) -> str | None:
        """None if the provider has no such page."""
        with self._reached():
            if not (await self._discover()).get("end_session_endpoint"):
                return None
            made = await self._client.create_logout_url(
                f"{self._home}/", id_token, client_id=self._settings.client_id
            )
            return str(made["url"])

    async def bearer_of(self, token: str) -> Identity:
        try:
            try:
                claims = self._decoded(token, await self._current_keys(_KEYS_FRESH_S))
            except InvalidKeyIdError:  # the provider may have a new one
                claims = self._decoded(token, await self._current_keys(_FETCHES_APART_S))
        except ExpiredTokenError:
            raise Unauthenticated("The token has expired. Get a new one.") from None
        except (JoseError, ValueError, TypeError, RecursionError) as error:
            cause = str(error).encode("ascii", "replace").decode()[:200]
            raise Unauthenticated(f"The token isn't valid for this server ({cause}).") from None
        return Identity.of(claims, self._settings.groups_claim)

    def _decoded(self, token: str, keys: KeySet) -> dict[str, Any]:
        claims = jwt.decode(token, keys, registry=_SIGNATURES).claims
        self._claims.validate(claims)
        return claims

    async def _current_keys(self, max_age_s: float) -> KeySet:
        def is_due() -> bool:
            now = time.monotonic()
            return now - self._fetched_at > max_age_s and now - self._tried_at > _FETCHES_APART_S

        if is_due():
            async with self._fetching:
                if is_due():  # or the request ahead has fetched them
                    await self._fetch_keys()
        if time.monotonic() - self._fetched_at > _KEYS_USABLE_S:
            raise _outage()
        return self._keys

    async def _fetch_keys(self) -> None:
        with suppress(TryLater), self._reached():
            await self._discover()
            self._keys = KeySet.import_key_set(await self._client.fetch_jwk_set(force=True))
            self._fetched_at = time.monotonic()
        self._tried_at = time.monotonic()

    async def _discover(self) -> dict[str, Any]:
        metadata: dict[str, Any] = await self._client.load_server_metadata()
        if (stated := metadata.get("issuer")) != self._issuer:
            raise ValueError(f"it calls itself {stated!r}. Set server.oidc.issuer to exactly that")
        return metadata

    @contextmanager
    def _reached(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.HTTPError, AuthlibBaseError, JoseError, ValueError, KeyError) as error:
            cause = str(error) or type(error).__name__
            logger.warning("The sign-in provider %s can't be used: %s", self._issuer, cause)
            raise _outage() from error


def _outage() -> TryLater:
    return TryLater(
        "The sign-in provider can't be used just now. Try again shortly. The server's log has the "
        "cause.",
        _FETCHES_APART_S,
    )
