// The page's words for the service's parameters, in labels and in messages.

export const LABELS = {
  absent_means: "Customers missing from the file",
  allow_unmatched_skip: "Even if the skip list matches nobody",
  as_of: "Day of the export",
  budget: "Budget",
  by: "Split by",
  control: "Control group (%)",
  cost: "Cost of a call",
  dates: "Order of dates",
  decimal: "Decimal mark",
  drop_barred: "Leave out those who may no longer be called",
  effects: "What a call does",
  encoding: "Encoding",
  every_row: "Everyone in the list has opted out",
  explore: "Explore (% of the budget)",
  horizon: "Horizon",
  id: "Column of ids",
  ignore_drift: "Even if a column looks broken",
  name: "Name",
  on: "First day of calls",
  positive: "What it says for a leaver",
  save_rate: "Save rate (%)",
  sheet: "Sheet",
  since: "First day that it covers",
  skip_encoding: "Encoding of the skip list",
  target: "Column of who has left",
  value: "Value of a customer",
};

const TICK_BOXES = ["allow_unmatched_skip", "drop_barred", "every_row", "ignore_drift"];

// The page's own words for a notice, by its code, where the service's speak of commands or shares.
const FACTS = {
  control_share_needed: ({ share }) =>
    `A control group of ${Math.round(100 * share)}% is the least that would show the assumed save rate`,
};
const ADVICE = {
  no_campaigns: "plan one, and start it",
  awaiting_outcomes: "add them under Outcomes",
  leavers_not_recorded: "add that table under Outcomes",
};

/** How advice names a parameter: by the label of its box. */
function nameOf(parameter) {
  if (parameter === "file") return "a file";
  const label = `“${LABELS[parameter] ?? parameter}”`;
  return TICK_BOXES.includes(parameter) ? `a tick at ${label}` : label;
}

/** A notice of the service in the page's words. Its advice names parameters in braces. */
export function worded({ code, fact, advice, values }) {
  const cure = ADVICE[code] ?? advice.replace(/\{(\w+)\}/g, (_, parameter) => nameOf(parameter));
  return [FACTS[code]?.(values) ?? fact, cure].filter(Boolean).join("; ");
}

/** Text or a notice, as a sentence with a capital and a full stop. */
export function sentence(said) {
  const text = typeof said === "string" ? said : worded(said);
  return `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;
}

export const labelOf = (model, name) =>
  model.fields.find((field) => field.name === name)?.sentence ?? name;
