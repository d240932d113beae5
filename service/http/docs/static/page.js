// Fetches the schema, with a key if the server wants one, and hands both to Swagger UI.

const door = document.querySelector("#door");
const form = door.querySelector("form");

async function open(key) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch("/openapi.json", { headers });
  const body = await response.json();
  door.hidden = response.ok;
  if (!response.ok) return refuse(body.detail, body.sign_in_url);
  const ui = SwaggerUIBundle({
    spec: body,
    dom_id: "#swagger-ui",
    deepLinking: true,
    onComplete: () => key && ui.preauthorizeApiKey("HTTPBearer", key),
  });
}

function refuse(detail, signInUrl) {
  door.hidden = false;
  door.querySelector("[role=alert]").textContent = detail;
  if (signInUrl) {
    Object.assign(door.querySelector("a"), { href: `${signInUrl}?next=/docs`, hidden: false });
  }
}

const failed = () => refuse("That key can't be sent, or the server can't be reached.");

form.addEventListener("submit", (event) => {
  event.preventDefault();
  open(form.elements.key.value.trim()).catch(failed);
});
open().catch(failed);
