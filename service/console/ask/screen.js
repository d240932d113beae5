// Ask: a conversation, beside the earlier ones.

import { h, put } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { emptyState, load } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { fetchCollection, noDocuments } from "../shell/collections.js";
import { Conversation } from "./conversation.js";
import { questionForm } from "./form.js";
import { pastConversations } from "./past.js";

/** @param {string} collection */
export function askScreen(collection) {
  /** Those begun or opened here. One goes on being answered while another is read.
   * @type {Map<string, Conversation>} */
  const opened = new Map();
  let current = new Conversation(collection, onChange);
  const past = pastConversations(collection);
  const transcript = h("div.transcript");
  const form = questionForm(collection, {
    ask: (question) => begun().ask(question),
    compare: (query, routes) => begun().compare(query, routes),
    stop: () => current.stop(),
  });
  form.element.hidden = true;
  const element = h("div.ask", past.element, h("div.talk", transcript, form.element));

  /** From its first question a conversation has an address, so a reload comes back to it. */
  function begun() {
    opened.set(current.id, current);
    history.replaceState(null, "", addressOf(collection, "ask", current.id));
    if (!current.element.isConnected) put(transcript, current.element);
    return current;
  }

  function onChange() {
    form.follow(current);
    if (!current.isRunning) past.show(current.id);
  }

  /** @param {string[]} path A conversation's id, or nothing for a new one. */
  async function show([id]) {
    const shown = (current = opened.get(id) ?? new Conversation(collection, onChange, id));
    if (id) opened.set(id, shown);
    past.show(shown.id);
    put(transcript);
    form.follow(shown);
    await load(
      transcript,
      () => Promise.all([fetchCollection(collection), shown.load()]),
      ([found]) => {
        form.element.hidden = !found?.documents;
        form.follow(shown);
        if (!shown.isEmpty) return shown.element;
        return found?.documents
          ? invitation(found, Boolean(id))
          : noDocuments(collection, "ask about them");
      },
    );
    if (shown !== current) return;
    [...transcript.querySelectorAll(".turn")].at(-1)?.scrollIntoView({ block: "start" });
    form.focus();
  }

  return {
    element,
    show,
    place: () => (current.isEmpty ? [] : [current.id]),
    refresh: () => Promise.all([current.load(), past.refresh()]),
  };
}

/** @param {Api.Collection} collection @param {boolean} isMissing */
function invitation({ name, documents }, isMissing) {
  return emptyState(
    `Ask about the ${counted(documents, "document")} in ${name}`,
    h(
      "p",
      "Each answer shows the passages that it rests on. If the documents don't say, you are told so.",
    ),
    isMissing && h("p.notice.warn", "That conversation is no longer kept, or isn't yours."),
  );
}
