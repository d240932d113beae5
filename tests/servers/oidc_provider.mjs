// The oidc-provider package, with its own sign-in and consent pages. Any password is right.

import { readFileSync } from "node:fs";
import Provider from "oidc-provider";

const { port, clients, keys, people } = JSON.parse(readFileSync("settings.json", "utf8"));

new Provider(`http://127.0.0.1:${port}`, {
  clients,
  jwks: { keys },
  cookies: { keys: ["for tests"] },
  pkce: { required: () => true },
  claims: { email: ["email"], groups: ["groups"] },
  findAccount: (_, id) => ({
    accountId: id,
    claims: () => ({ sub: id, email: `${id}@example.com`, groups: people[id] }),
  }),
  extraTokenClaims: (_, token) => ({ groups: people[token.accountId] }),
  features: {
    resourceIndicators: {
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({ scope: "groups", accessTokenFormat: "jwt" }),
    },
  },
}).listen(port, "127.0.0.1");
