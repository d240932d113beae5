// Server-sent events from a POST. EventSource can send neither a body nor a key.

import { postForResponse, Problem } from "./api.js";

const CUT_OFF = "The connection dropped before the answer was finished.";

/** Ends after `done`, and throws on `error`.
 * @param {string} path @param {object} body @param {AbortSignal} signal
 * @returns {AsyncGenerator<{ name: string, data: any }>} */
export async function* events(path, body, signal) {
  const response = await postForResponse(path, body, signal);
  if (response.headers.get("Content-Type")?.startsWith("application/json")) {
    // A run that ends before its first event is answered whole.
    return yield { name: "done", data: await response.json() };
  }
  let isDone = false;
  for await (const block of blocks(response, signal)) {
    const [name, json] = [field("event", block), field("data", block)];
    if (!name || !json) continue; // a keep-alive comment
    const data = JSON.parse(json);
    if (name === "error") throw new Problem(data.detail, data.status);
    isDone ||= name === "done";
    yield { name, data };
  }
  if (!isDone) throw new Problem(CUT_OFF);
}

/** @param {Response} response @param {AbortSignal} signal */
async function* blocks(response, signal) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (reader) {
    const { done, value } = await reader.read().catch((error) => {
      throw signal.aborted ? error : new Problem(CUT_OFF);
    });
    if (done) return;
    const found = (unfinished + value).split("\n\n");
    unfinished = found.pop() ?? "";
    yield* found;
  }
}

/** @param {string} name @param {string} block */
function field(name, block) {
  const line = block.split("\n").find((each) => each.startsWith(`${name}: `));
  return line?.slice(name.length + 2);
}
