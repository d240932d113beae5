// Gaps: what people asked and the documents didn't answer, grouped by meaning.

import { captionOf } from "../ask/sources.js";
import { promptDialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { counted, day, dotted, tally, whole } from "../parts/format.js";
import { pagedList, tabs } from "../parts/lists.js";
import { openReader } from "../parts/reader.js";
import { emptyState, load, putKeepingFocus } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { remove, url } from "../shell/api.js";
import { fetchCollection, noDocuments } from "../shell/collections.js";

const PAGE = 20;
const STATES = {
  open: {
    title: "Open",
    about:
      "Questions that went unanswered, or whose answers were marked wrong. They are asked again when documents change.",
    none: [
      "No open gaps",
      "When a question goes unanswered or its answer is marked wrong, it is listed here, without its asker.",
    ],
  },
  closed: {
    title: "Closed",
    about: "Questions that the documents have since come to answer.",
    none: [
      "No gap has closed yet",
      "Add or change a document that answers an open gap, and the gap closes by itself.",
    ],
  },
};

/** @param {string} collection */
export function gapsScreen(collection) {
  const element = h("div.stack");
  const body = h("div");
  /** @type {keyof STATES} */
  let status = "open";
  const list = pagedList(
    "gaps",
    PAGE,
    (/** @type {Api.GapPage} */ { gaps, runs, counted: grouped }) => {
      const [title, advice] = STATES[status].none;
      if (!gaps.length) return emptyState(title, h("p", advice));
      return h(
        "div.stack",
        grouped < runs &&
          h(
            "p.notice.warn",
            `Only the newest ${whole(grouped)} of ${counted(runs, "question")} are grouped.`,
          ),
        gaps.map(card),
      );
    },
  );

  /** @param {Api.Gap} gap */
  function card(gap) {
    const { question, count, unanswered, rejected, last_asked, wordings, nearest_pages } = gap;
    const others = wordings.filter((each) => each.question !== question);
    const dismissal = { "aria-label": `Dismiss ${question}`, onclick: () => dismiss(gap) };
    return h(
      "article.card.gap",
      { "aria-label": question },
      h("p.times", h("strong", whole(count)), h("span.note", count === 1 ? " time" : " times")),
      h(
        "div.stack",
        h(
          "header",
          h("h2.title", question),
          h(
            "p.note",
            dotted(
              tally({ unanswered, "marked wrong": rejected }),
              `last asked ${day(last_asked)}`,
            ),
          ),
        ),
        others.length > 0 &&
          h(
            "div",
            h("h3.note", "Also asked as"),
            h(
              "ul",
              others.map((each) =>
                h("li", each.question, each.count > 1 && h("span.note", ` ×${each.count}`)),
              ),
            ),
          ),
      ),
      h(
        "div",
        h("h3.note", "Nearest pages"),
        nearest_pages.length
          ? h("ul", nearest_pages.map(pageRow))
          : h("p.note", "No page comes near it."),
      ),
      status === "open" && h("button.quiet", dismissal, "Dismiss"),
    );
  }

  /** @param {Api.Gap["nearest_pages"][0]} page */
  function pageRow(page) {
    const place = { document_id: page.document_id, text: "", heading: page.headings.at(-1) };
    return h(
      "li",
      h("button.link", { onclick: () => openReader(collection, place) }, captionOf(page)),
      page.page !== null && h("span.note", ` page ${page.page}`),
    );
  }

  /** @param {Api.Gap} gap */
  async function dismiss({ id, question }) {
    const submit = () => remove(url`gaps/${id}`, { collection });
    await promptDialog(
      { title: "Dismiss this gap?", action: "Dismiss", submit },
      h("p", `“${question}” leaves the list, and comes back only if someone asks it again.`),
    );
    list.show({ collection, status }); // also after a refusal, which means that the gap has changed
  }

  /** @param {string[]} path */
  function show([section]) {
    status = section === "closed" ? "closed" : "open";
    const links = Object.entries(STATES).map(([name, { title }]) => ({
      title,
      href: addressOf(collection, "gaps", name),
      isCurrent: name === status,
    }));
    putKeepingFocus(element, [
      h("div.spread", tabs("Gaps", links), h("p.note", STATES[status].about)),
      body,
    ]);
    load(
      body,
      () => fetchCollection(collection),
      (found) => {
        if (found) list.show({ collection, status });
        return found ? list.element : noDocuments(collection, "see what they leave unanswered");
      },
    );
  }

  return { element, show, refresh: list.refresh };
}
