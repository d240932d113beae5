// Reads what `trivium eval --out` wrote.

/** @import { Picked } from "../parts/drop-zone.js" */

const RECORDS = "records.jsonl";
const SUMMARY = "report.json";

/** Any other lone file is taken for questions. @param {Picked[]} picked */
export function isReport(picked) {
  return (
    picked.length !== 1 || picked[0].path.includes("/") || /^re(cords|port)\b/.test(picked[0].path)
  );
}

/** @param {Picked[]} picked
 * @returns {Promise<{ name: string, records: object[], rows: Api.ReportRow[] }>} */
export async function readReport(picked) {
  const records = recordsAmong(picked);
  const folder = records.path.slice(0, -records.file.name.length);
  const summary = picked.find(({ path }) => path === folder + SUMMARY);
  const lines = (await records.file.text()).split("\n");
  return {
    name: folder.slice(0, -1) || records.path,
    records: lines.flatMap((line, index) =>
      line.trim() ? [lean(parse(line, `${records.path}, line ${index + 1},`))] : [],
    ),
    rows: summary ? (parse(await summary.file.text(), summary.path).rows ?? []) : [],
  };
}

/** A lone JSONL file may have been renamed. An eval's folder holds earlier evals further down.
 * @param {Picked[]} picked */
function recordsAmong(picked) {
  const isAlone = picked.length === 1 && picked[0].path.endsWith(".jsonl");
  const found = picked.filter(({ file }) => isAlone || file.name === RECORDS);
  const depth = (/** @type {Picked} */ { path }) => path.split("/").length;
  const least = Math.min(...found.map(depth));
  const shallowest = found.filter((each) => depth(each) === least);
  if (shallowest.length === 1) return shallowest[0];
  throw new Error(
    found.length
      ? `That holds ${shallowest.length} evals, such as ${shallowest[0].path}. Give the folder of one.`
      : `There is no ${RECORDS} there. Give the folder that \`trivium eval --out\` wrote.`,
  );
}

/** @param {string} json @param {string} place */
function parse(json, place) {
  let value;
  try {
    value = JSON.parse(json);
  } catch {
    // Reported below, with what is valid JSON but no record.
  }
  if (value?.constructor === Object) return value;
  throw new Error(`${place} isn't what \`trivium eval\` writes: it isn't a JSON object.`);
}

/** Without the quoted text, which a replay doesn't read and a request has little room for.
 * @param {any} record */
function lean({ evidence, missing, retrieved, cited, answer, outcomes, ...rest }) {
  if (!Array.isArray(outcomes)) return rest;
  return { ...rest, outcomes: outcomes.map((outcome) => ({ ...outcome, answer: null })) };
}
