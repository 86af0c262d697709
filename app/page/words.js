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
  unchecked: "Even if it has no plan_id",
  value: "Value of a customer",
};

const COMMANDS = [
  [/with `churn journal outcomes`/g, "under Outcomes"],
  [/`churn campaign start PLAN` adds one/g, "plan one, and start it"],
  [/`churn drift` shows what moved; /g, ""],
  [/send the table as the form field .*/g, "choose a file"],
  [/with -o db:NAME/g, "to the database"],
  [/control share of (0\.\d+)/g, (_, share) => `control group of ${Math.round(100 * share)}%`],
];

export function worded(message) {
  for (const [pattern, words] of COMMANDS) message = message.replace(pattern, words);
  return message
    .replace(/\badd `(\w+)`/g, (all, name) => (LABELS[name] ? `tick \`${name}\`` : all))
    .replace(/`(\w+)`/g, (all, name) => (LABELS[name] ? `“${LABELS[name]}”` : all));
}

export function sentence(message) {
  const text = worded(message);
  return `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;
}

export const labelOf = (model, name) =>
  model.fields.find((field) => field.name === name)?.sentence ?? name;
