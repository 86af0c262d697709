// Numbers as they are shown, and as they are typed in any country.

export function percent(share, digits = 1) {
  return `${(100 * share).toFixed(digits)}%`;
}

/** A probability is never shown as nothing, nor as certain. */
export const chance = (p) => (p < 0.001 ? "under 0.1%" : p > 0.999 ? "over 99.9%" : percent(p));
export const whole = (number) => (Math.round(number) + 0).toLocaleString("en").replace("-", "−");
export const fixed = (digits) => (number) => number.toFixed(digits).replace("-", "−");
export const points = (share) => fixed(1)(100 * share);
export const span = ({ low, high }, show) => `${show(low)} to ${show(high)}`;
export const short = (number) =>
  number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }).replace("-", "−");
export const plain = (value) =>
  typeof value === "number" ? value.toLocaleString("en", { maximumFractionDigits: 2 }) : value;

const EITHER = /^[1-9]\d{0,2}[.,]\d{3}$/;
const UNGROUPED = /^(\d*)(?:[.,](\d*))?$/;
const GROUPED = /^([1-9]\d{0,2}([.,' ’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?$/;

/** Gives `{ value }`, which is null for a blank, or else `{ problem }`. */
export function readNumber(text = "") {
  const [, sign, digits] = /^([-+−]?)(.*)$/s.exec(text.trim().replace(/\s/g, " "));
  if (!sign && !digits) return { value: null };
  if (EITHER.test(digits)) {
    const fraction = `${digits.replace(",", ".")}0`;
    return { problem: `could mean two things: write ${digits.replace(/[.,]/, "")} or ${fraction}` };
  }
  const found = UNGROUPED.exec(digits) ?? GROUPED.exec(digits);
  if (!found || !/\d/.test(digits)) return { problem: "must be a number, in digits: 1500.50" };
  const size = Number(`0${found[1].replace(/\D/g, "")}.${found.at(-1) ?? ""}`);
  return { value: sign && sign !== "+" ? -size : size };
}

/** A number as a box starts with it, in a form that `readNumber` cannot doubt. */
export function editable(number) {
  const text = number.toLocaleString("en", { useGrouping: false, maximumFractionDigits: 20 });
  return EITHER.test(text.replace("-", "")) ? `${text}0` : text;
}

export function readAmount(text) {
  const found = readNumber(text);
  return found.problem || found.value > 0 ? found : { problem: "must be an amount above 0" };
}

/** Gives a share. `0.3` is refused, since whoever types it means 30%. */
export function readPercent(text = "", least, most) {
  const { value, problem } = readNumber(text.replace(/\s*%\s*$/, ""));
  if (problem) return { problem };
  if (value > 0 && value < 1 && !text.includes("%")) return { problem: "is in percent: 30 for 30%" };
  const fits = value !== null && value >= least && value <= most;
  return fits ? { value: Number((value / 100).toPrecision(12)) } : { problem: `must be from ${least} to ${most}` };
}
