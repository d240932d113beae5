// The user's own conversations, the latest first.

import { h } from "../parts/dom.js";
import { ago, counted, dotted } from "../parts/format.js";
import { pagedList } from "../parts/lists.js";
import { searchBox } from "../parts/search-box.js";
import { addressOf } from "../shell/address.js";

const PAGE = 20;

/** @param {string} collection */
export function pastConversations(collection) {
  let current = "";
  const search = searchBox("Search conversations", () => show(current), "Search");
  const list = pagedList("conversations", PAGE, ({ conversations }) =>
    conversations.length
      ? h("ul", conversations.map(row))
      : h(
          "p.note",
          search.value.trim()
            ? "No conversation has those words."
            : "Your conversations will be listed here.",
        ),
  );
  // On a phone the list is folded behind this button.
  const toggle = h(
    "button.unfold",
    { "aria-expanded": "false", onclick: () => fold(toggle.ariaExpanded === "true") },
    "Conversations",
  );
  const start = h(
    "a.button",
    { href: addressOf(collection, "ask"), onclick: () => fold(true) },
    "New conversation",
  );

  /** @param {boolean} isFolded */
  function fold(isFolded) {
    toggle.ariaExpanded = String(!isFolded);
  }

  /** @param {Api.Conversation} conversation */
  function row({ id, first_question, turns, updated_at }) {
    return h(
      "li",
      h(
        "a",
        {
          href: addressOf(collection, "ask", id),
          "aria-current": id === current && "page",
          onclick: () => fold(true),
        },
        h("span.clamped", first_question),
        h("span.note", dotted(ago(updated_at), turns > 1 && counted(turns, "question"))),
      ),
    );
  }

  /** @param {string} id The one that is open. */
  function show(id) {
    current = id;
    const words = search.value.trim();
    list.show({ collection, ...(words && { search: words }) });
  }

  const element = h(
    "nav.past",
    { "aria-label": "Conversations" },
    h("div.actions", toggle, start),
    h("div.listing", search, list.element),
  );
  return { element, show, refresh: list.refresh };
}
