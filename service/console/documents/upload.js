// Sends files as background jobs, so that one unreadable file doesn't refuse the rest.

import { field, h, put } from "../parts/dom.js";
import { dropZone } from "../parts/drop-zone.js";
import { counted } from "../parts/format.js";
import { errorState } from "../parts/states.js";
import { post } from "../shell/api.js";
import { withChosenIds } from "./namesakes.js";

/** @import { Picked } from "../parts/drop-zone.js" */

// Well inside the server's default limits for one request.
const BATCH_FILES = 200;
const BATCH_BYTES = 32 * 2 ** 20;
// As `trivium ingest` passes over hidden files and Office's lock files.
const PASSED_OVER = /\/\.|(^|\/)~\$/;

/** @param {string} collection @param {() => void} onSent */
export function uploader(collection, onSent) {
  const outcome = h("div.stack", { role: "status" });
  const encoding = h("input", { placeholder: "cp1252", spellcheck: "false" });

  /** @param {Picked[]} picked */
  async function take(picked) {
    const wanted = picked.filter(({ path }) => !PASSED_OVER.test(path));
    try {
      const named = await withChosenIds(collection, wanted);
      if (named) await upload(named);
    } catch (error) {
      put(outcome, notSent(wanted, error));
    }
  }

  /** @param {Picked[]} wanted */
  async function upload(wanted) {
    const failures = [];
    let left = wanted.length;
    for (const batch of batches(wanted)) {
      put(outcome, failures, h("p.note.working", `Sending ${counted(left, "file")}…`));
      try {
        await post("documents/upload?background=true", form(batch));
        onSent();
      } catch (error) {
        failures.push(notSent(batch, error));
      }
      left -= batch.length;
    }
    put(outcome, failures, !wanted.length && h("p.notice.warn", "There were no files to add."));
  }

  /** @param {Picked[]} batch */
  function form(batch) {
    const fields = new FormData();
    fields.set("collection", collection);
    if (encoding.value.trim()) fields.set("encoding", encoding.value.trim());
    for (const { path, file } of batch) fields.append("files", file, path);
    return fields;
  }

  const words = {
    title: "Drop files or folders on this page",
    hint: "PDF, scans, Office, HTML, mail, tables, Markdown and text. You are asked before a file is replaced.",
  };
  const options = h("details", h("summary", "Text that isn't UTF-8"), field("Encoding", encoding));
  return h("div.stack", dropZone(words, take), options, outcome);
}

/** @param {Picked[]} picked */
function* batches(picked) {
  /** @type {Picked[]} */
  let batch = [];
  let bytes = 0;
  for (const each of picked) {
    if (batch.length === BATCH_FILES || (batch.length && bytes + each.file.size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(each);
    bytes += each.file.size;
  }
  if (batch.length) yield batch;
}

/** @param {Picked[]} batch @param {unknown} error */
function notSent([first, ...others], error) {
  const which = others.length
    ? `${first.path} and ${counted(others.length, "other")} weren't`
    : `${first.path} wasn't`;
  return errorState(`${which} added. ${error instanceof Error ? error.message : error}`);
}
