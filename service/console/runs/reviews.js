// The runs that wait for a person, oldest first.

import { decisionPanel } from "../ask/flow-results.js";
import { sourceList, withExcerpts } from "../ask/sources.js";
import { withCitations } from "../parts/citations.js";
import { promptDialog } from "../parts/dialog.js";
import { field, h, pairs, requiredText } from "../parts/dom.js";
import { ago, counted, dotted, probability } from "../parts/format.js";
import { pagedList } from "../parts/lists.js";
import { emptyState, remarks, report, tell } from "../parts/states.js";
import { addressOfRun } from "../shell/address.js";
import { post, Problem, url } from "../shell/api.js";
import { tellOtherTabs } from "../shell/freshness.js";

/** @typedef {(body: { decision: string, answer?: string, choice?: string, note?: string }) => Promise<void>} Decide */

const PAGE = 10;
const SETTLE_MS = 700; // longer than a double-click, and too short to read a draft in
const OUTCOMES = new Map([
  ["answered", "The run has answered."],
  ["abstained", "The run ended without an answer."],
  ["pending_review", "The run tried again, and waits for another review."],
]);

/** @param {string} collection */
export function reviewQueue(collection) {
  const list = pagedList("reviews", PAGE, (/** @type {{ reviews: Api.Review[] }} */ { reviews }) =>
    reviews.length
      ? h(
          "div.stack",
          reviews.map((each) => reviewCard(each, show)),
        )
      : none(),
  );

  function show() {
    list.show({ collection });
  }

  return { element: list.element, show, refresh: list.refresh };
}

/** @param {Api.Review} review @param {() => void} onDecided */
function reviewCard(review, onDecided) {
  const { collection, query, draft, support, decision, notes } = review;
  const sources = withExcerpts({ sources: review.sources, answer: draft }, query);

  /** @type {Decide} */
  async function decide(body) {
    try {
      const { status } = await post(url`reviews/${review.id}`, body);
      tell(OUTCOMES.get(status) ?? `The run is ${status}.`);
    } catch (error) {
      if (!(error instanceof Problem && [404, 409].includes(error.status))) throw error;
      onDecided();
      throw new Error("Someone else has taken this review, so your decision wasn't applied.");
    }
    tellOtherTabs();
    onDecided();
  }

  const href = addressOfRun(collection, review.run_id);
  const about = [
    review.flow.name,
    ago(review.created_at),
    support !== null && `support ${probability(support)}`,
  ];
  return h(
    "article.card.review",
    { "aria-label": query },
    h(
      "header",
      h("h2.title", review.may_read_run ? h("a.link", { href }, query) : query),
      h("p.note", dotted(...about)),
    ),
    pairs(review.inputs),
    decision && decisionPanel(decision),
    draft && h("p.answer.draft", withCitations(collection, draft, sources)),
    !draft &&
      !decision &&
      h("p.answer.draft.is-absent", "No draft was written. Edit to give the answer."),
    remarks("warn", notes),
    sources.length > 0 &&
      h(
        "details",
        { open: true },
        h("summary", counted(sources.length, "source")),
        sourceList(collection, sources),
      ),
    h(
      "div.actions",
      (draft || decision) && approveButton(review, decide),
      h("button", { onclick: () => edit(review, decide), "data-review": review.id }, "Edit"),
      h("button", { onclick: () => reject(review, decide), "data-review": review.id }, "Reject"),
    ),
  );
}

/** After a decision the next review moves up under the pointer, and must not take a repeated press.
 * `data-review` keeps the focus from passing to its button.
 * @param {Api.Review} review @param {Decide} decide */
function approveButton({ id }, decide) {
  const attributes = { onclick: approve, "data-review": id, "aria-disabled": "true" };
  const button = h("button.primary", attributes, "Approve");
  setTimeout(() => (button.ariaDisabled = null), SETTLE_MS);

  /** @param {MouseEvent} event */
  function approve({ detail: clicks }) {
    if (button.ariaDisabled || clicks > 1) return;
    button.ariaDisabled = "true";
    report(() =>
      decide({ decision: "approve" }).catch((error) => {
        button.ariaDisabled = null;
        throw error;
      }),
    );
  }

  return button;
}

/** @param {Api.Review} review @param {Decide} decide */
function edit({ draft, decision, options }, decide) {
  const answer = (draft || !decision) && requiredText(5, draft);
  const choice =
    decision &&
    h(
      "select",
      options.map((name) => h("option", { value: name, selected: name === decision.choice }, name)),
    );
  const submit = () =>
    decide({ decision: "edit", answer: answer ? answer.value : undefined, choice: choice?.value });
  promptDialog(
    { title: "Edit and approve", action: "Approve", submit },
    choice && field("Choice", choice),
    answer && field("Answer, in which [1] cites source 1", answer),
  );
}

/** @param {Api.Review} review @param {Decide} decide */
function reject({ rejections_left }, decide) {
  const note = requiredText(3);
  const submit = () => decide({ decision: "reject", note: note.value });
  promptDialog(
    { title: "Send it back", action: "Reject", submit },
    field("What is wrong", note),
    h(
      "p.note",
      rejections_left
        ? "The run goes back a step, and tries again."
        : "It has no tries left, so this ends the run.",
    ),
  );
}

function none() {
  return emptyState(
    "Nothing is waiting for a review",
    h(
      "p",
      "A flow with a review step, such as ",
      h("code", "reviewed"),
      ", pauses here when it is unsure.",
    ),
  );
}
