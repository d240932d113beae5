"""Turns a provider's token, or a browser's session, into a person."""

from asyncio import to_thread

from starlette.requests import HTTPConnection

from core.stores.sessions import SessionStore
from service.app.people import Person
from service.config.oidc import OidcSettings
from service.http.auth.provider import Provider
from service.http.auth.sessions import Sessions


class SignIn:
    def __init__(self, settings: OidcSettings, store: SessionStore) -> None:
        self.settings = settings
        self.provider, self.sessions = Provider(settings), Sessions(store, settings)

    async def by_token(self, token: str) -> Person:
        return Person(await self.provider.bearer_of(token), self.settings)

    async def by_session(self, request: HTTPConnection) -> Person | None:
        """Their groups are as at sign-in, and what those allow is as the config has it now."""
        session = await to_thread(self.sessions.find, request)
        return Person(session.identity, self.settings) if session else None
