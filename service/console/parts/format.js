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

/** @param {Api.Usage} usage */
export function tokens(usage) {
  return whole(usage.prompt_tokens + usage.completion_tokens);
}

/** @param {string} moment An ISO time. */
export function dateAndTime(moment) {
  return new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string} moment An ISO time. */
export function ago(moment) {
  const seconds = (Date.now() - Date.parse(moment)) / 1000;
  const [unit, length] = SECONDS_IN.find(([, length]) => seconds >= length) ?? [];
  if (!unit || !length) return "just now";
  return new Intl.RelativeTimeFormat(LOCALE).format(-Math.floor(seconds / length), unit);
}
