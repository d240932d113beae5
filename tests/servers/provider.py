"""A real OpenID provider on loopback, and a person who fills in its forms."""

import json
import re
import shutil
from pathlib import Path

import httpx
from joserfc.jwk import RSAKey

from tests.servers.programs import INSTALLED, Program


class OidcProvider(Program):
    def __init__(self, home, people):
        self.home, self.people = home, people

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def settings(self):
        return {
            "issuer": self.url,
            "public_url": self.home,
            "client_id": "trivium",
            "client_secret": self.password,
            "scopes": ["email", "groups"],
        }

    def set_up(self):
        assert (INSTALLED / "oidc").exists(), "Run .ci/install-servers."
        (self.folder / "node_modules").symlink_to(INSTALLED / "oidc/node_modules")
        shutil.copy(Path(__file__).with_name("oidc_provider.mjs"), self.folder)
        self.new_key()

    def new_key(self):
        """In the old one's place, from its next start."""
        self.key = RSAKey.generate_key(2048, auto_kid=True)
        ours = {
            "client_id": "trivium",
            "client_secret": self.password,
            "redirect_uris": [f"{self.home}/auth/callback"],
            "post_logout_redirect_uris": [f"{self.home}/"],
        }
        agent = {
            "client_id": "agent",
            "token_endpoint_auth_method": "none",
            "redirect_uris": [f"{self.home}/agent"],
        }
        keys = [self.key.as_dict(private=True)]
        settings = {
            "port": self.port,
            "clients": [ours, agent],
            "keys": keys,
            "people": self.people,
        }
        (self.folder / "settings.json").write_text(json.dumps(settings))

    def command(self):
        return ["node", "oidc_provider.mjs"]

    def answers(self):
        try:
            return httpx.get(f"{self.url}/jwks", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def approve(self, url, name):
        """Signs in at an authorization URL, and returns where the provider then sends them."""
        with httpx.Client(base_url=self.url, trust_env=False) as browser:
            while not url.startswith(self.home):
                page = browser.get(url)
                if not page.is_redirect:
                    prompt = re.search(r'name="prompt" value="(\w+)"', page.text)[1]
                    page = browser.post(url, data={"prompt": prompt, "login": name})
                url = page.headers["location"]
        return url
