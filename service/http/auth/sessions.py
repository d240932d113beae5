"""A browser's session: a random cookie, and a row in the catalog that only the cookie can open."""

import hashlib
import secrets

from joserfc import jwe
from joserfc.jwk import OctKey
from starlette.requests import HTTPConnection
from starlette.responses import Response

from core.errors import Forbidden
from core.records.documents import digest
from core.stores.sessions import SessionStore
from core.validation import Strict
from service.app.people import Identity
from service.config.oidc import OidcSettings

_SESSION = "trivium_session"
_ENCRYPTION = {"alg": "dir", "enc": "A256GCM"}
_LARGE_ENOUGH = jwe.JWERegistry()
_LARGE_ENOUGH.max_ciphertext_length = 1024 * 1024  # for a person in thousands of groups


class Session(Strict):
    identity: Identity
    id_token: str
    """Some providers want it back at sign-out."""


class Cookies:
    """No script can read them, and no other site's form or script can have them sent."""

    def __init__(self, public_url: str) -> None:
        self._is_secure = public_url.startswith("https:")
        self._prefix = "__Host-" * self._is_secure  # which a sibling subdomain can't set

    def get(self, request: HTTPConnection, name: str) -> str | None:
        return request.cookies.get(self._prefix + name)

    def set(self, response: Response, name: str, value: str, lasts_s: float) -> None:
        response.set_cookie(
            self._prefix + name, value, int(lasts_s), secure=self._is_secure, httponly=True
        )

    def delete(self, response: Response, name: str) -> None:
        self.set(response, name, "", 0)


class Sessions:
    def __init__(self, store: SessionStore, settings: OidcSettings) -> None:
        assert settings.public_url
        self._store, self._settings = store, settings
        self.cookies = Cookies(settings.public_url)

    def start(self, session: Session, response: Response) -> None:
        secret, lasts_s = secrets.token_urlsafe(32), self._settings.session_hours * 3600
        content = jwe.encrypt_compact(_ENCRYPTION, session.model_dump_json(), _key(secret))
        self._store.add(self._id(secret), content, lasts_s)
        self.cookies.set(response, _SESSION, secret, lasts_s)

    def find(self, request: HTTPConnection) -> Session | None:
        secret = self.cookies.get(request, _SESSION)
        if not (secret and (content := self._store.find(self._id(secret)))):
            return None
        if request.scope["method"] not in ("GET", "HEAD"):
            self._check_same_origin(request)
        return Session.model_validate_json(
            jwe.decrypt_compact(content, _key(secret), registry=_LARGE_ENOUGH).plaintext or b""
        )

    def end(self, request: HTTPConnection) -> None:
        if secret := self.cookies.get(request, _SESSION):
            self._store.remove(self._id(secret))

    def clear_cookie(self, response: Response) -> None:
        self.cookies.delete(response, _SESSION)

    def _id(self, secret: str) -> str:
        """A change of provider or client ends every session."""
        return digest(self._settings.issuer, self._settings.client_id, secret)

    def _check_same_origin(self, request: HTTPConnection) -> None:
        """SameSite isn't enough: it lets in every other subdomain and port of the same site."""
        headers, own = request.headers, self._settings.public_url
        if headers.get("sec-fetch-site") != "same-origin" and headers.get("origin") != own:
            raise Forbidden(f"A sign-in works only from this server's own pages, at {own}.")


def _key(secret: str) -> OctKey:
    return OctKey.import_key(hashlib.sha256(secret.encode()).digest())
