// Groups of passages that share names. A large one divides into narrower ones.

import { withCitations } from "../parts/citations.js";
import { h, panel, put } from "../parts/dom.js";
import { counted, dotted } from "../parts/format.js";
import { pagedList } from "../parts/lists.js";
import { openReader } from "../parts/reader.js";
import { emptyState, load } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { get, url } from "../shell/api.js";
import { entityChip } from "./entity.js";

const PAGE = 24;

/** @param {string} collection */
export function communityList(collection) {
  const element = h("div.stack");
  /** @param {string[]} id */
  const addressFor = (...id) => addressOf(collection, "graph", "communities", ...id);
  const list = pagedList("communities", PAGE, ({ communities }) =>
    communities.length
      ? h("div.communities", communities.map(card))
      : emptyState("No communities yet", h("p", "They form where passages share names.")),
  );

  /** @param {Api.CommunitySummary} community */
  function card(community) {
    return h(
      "article.card.community",
      { "data-level": community.level },
      h("h3.title", h("a.link", { href: addressFor(community.id) }, community.label)),
      described(community),
    );
  }

  /** @param {Api.CommunitySummary} community */
  function described({ level, passages, summary, is_written, sources }) {
    const numbered = sources.map((source, place) => ({ ...source, number: place + 1 }));
    const about = dotted(
      counted(passages, "passage"),
      is_written ? "summarised by a model" : "quoted",
    );
    return [
      h("p.note", h("span.level", level ? `Level ${level + 1}` : "Top level"), about),
      h("p", withCitations(collection, summary, numbered)),
    ];
  }

  /** @param {Api.Community[]} line From the broadest down to the one that is opened. */
  function opened(line) {
    const community = line[line.length - 1];
    const { label, level, children, documents, entities } = community;
    /** @param {Api.Community["documents"][0]} document */
    const documentRow = ({ id, title, passages }) =>
      h(
        "li.branch",
        h(
          "button.link",
          { onclick: () => openReader(collection, { document_id: id, text: "" }) },
          title || id,
        ),
        h("span.note.figure", counted(passages, "passage")),
      );
    return [
      h(
        "nav.crumbs",
        { "aria-label": "Broader communities" },
        h("a", { href: addressFor() }, "All communities"),
        line.slice(0, -1).map((each) => h("a", { href: addressFor(each.id) }, each.label)),
      ),
      h(
        "div.columns",
        h(
          "div.stack",
          h(
            "header.card.community",
            { "data-level": level },
            h("h2.title", label),
            described(community),
          ),
          h(
            "h2.note",
            children.length
              ? `It divides into ${counted(children.length, "narrower community", "narrower communities")}`
              : "It divides no further",
          ),
          h("div.communities", children.map(card)),
        ),
        h(
          "div.stack.entity",
          panel("Documents", h("ul.rows", documents.map(documentRow))),
          entities.length > 0 &&
            panel(
              "Entities",
              h(
                "div.chips",
                entities.map((each) => entityChip(collection, each)),
              ),
            ),
        ),
      ),
    ];
  }

  /** @param {string | null} id @returns {Promise<Api.Community[]>} */
  async function fetchLine(id) {
    if (!id) return [];
    const community = await get(url`communities/${id}`, { collection });
    return [...(await fetchLine(community.parent)), community];
  }

  /** @param {string | undefined} _section @param {string} id */
  function show(_section, id) {
    scrollTo(0, 0);
    if (id) {
      const target = h("div.stack");
      put(element, target);
      return load(target, () => fetchLine(id), opened);
    }
    const about =
      "Passages grouped by the names that they share. The global route answers from these. Open one to see what it holds.";
    put(element, h("p.note", about), list.element);
    return list.show({ collection, level: 0 });
  }

  return { element, show };
}
