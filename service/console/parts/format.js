// Figures as people read them.

const LOCALE = "en";
const ABSENT = "–";
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const SECONDS_IN = [
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
];

/** @param {number | null} value */
export function whole(value) {
  return value === null ? ABSENT : Math.round(value).toLocaleString(LOCALE);
}

/** @param {number} count @param {string} one @param {string} [many] */
export function counted(count, one, many = `${one}s`) {
  return `${whole(count)} ${count === 1 ? one : many}`;
}

/** @param {number | null} share @param {number} [digits] */
export function percent(share, digits = 1) {
  return share === null ? ABSENT : `${(share * 100).toFixed(digits)}%`;
}

/** @param {number | null} value */
export function probability(value) {
  return value === null ? ABSENT : value.toFixed(2);
}

/** A null price isn't a free one. @param {number | null} usd */
export function dollars(usd) {
  if (usd === null) return "unpriced";
  return `$${usd >= 0.1 ? usd.toFixed(2) : usd.toLocaleString(LOCALE, { maximumSignificantDigits: 2 })}`;
}

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return ABSENT;
  if (ms >= 90_000) return `${whole(ms / 60_000)} min`;
  return ms < 999.5 ? `${whole(ms)} ms` : `${(ms / 1000).toFixed(ms < 9995 ? 2 : 1)} s`;
}

/** Those that apply, on one line. @param {...unknown} parts */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/** "2 added · 1 failed", without the noughts. @param {Record<string, number>} counts */
export function tally(counts) {
  return dotted(
    ...Object.entries(counts).map(([what, count]) => count && `${whole(count)} ${what}`),
  );
}

/** @param {Api.Usage} usage */
export function tokens(usage) {
  return whole(usage.prompt_tokens + usage.completion_tokens);
}

/** @param {string} moment An ISO time. */
export function dateAndTime(moment) {
  return new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string} date An ISO date, which no time zone may shift. */
export function day(date) {
  return new Date(date).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" });
}

/** @param {string} moment An ISO time. */
export function ago(moment) {
  return relative(Math.min(Date.parse(moment) - Date.now(), 0)) ?? "just now";
}

/** @param {string} moment An ISO time. */
export function fromNow(moment) {
  return relative(Math.max(Date.parse(moment) - Date.now(), 0)) ?? "within a minute";
}

/** @param {number} seconds */
export function every(seconds) {
  const [unit, length] = SECONDS_IN.find(([, length]) => seconds % length === 0) ?? ["second", 1];
  return `every ${seconds === length ? unit : counted(seconds / length, unit)}`;
}

/** @param {number} ms */
function relative(ms) {
  const [unit, length] = SECONDS_IN.find(([, length]) => Math.abs(ms) >= length * 1000) ?? [];
  if (!unit || !length) return null;
  return new Intl.RelativeTimeFormat(LOCALE).format(Math.trunc(ms / 1000 / length), unit);
}
