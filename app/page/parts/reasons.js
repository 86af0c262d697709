// What moved one score. The rows add up to the score less the base.

import { chance, points } from "../numbers.js";
import { html } from "../view.js";
import { SignedBar } from "./charts.js";

export const MOST_REASONS = 8;

/** `describe` gives the words for a reason, and `fields` is how many the model has. */
export function Reasons({ score, fields, describe }) {
  const rows = score.reasons.map((reason) => [describe(reason), reason.effect]);
  const rest = score.churn_probability - score.base_probability - rows.reduce((sum, row) => sum + row[1], 0);
  if (fields > rows.length) rows.push([fields - rows.length > 1 ? "All other fields" : "The one other field", rest]);
  const largest = Math.max(...rows.map((row) => Math.abs(row[1]))) || 1;
  return html`
    <table class="reasons">
      ${rows.map(([words, effect]) => html`
        <tr>
          <th scope="row" class="text">${words}</th>
          <td><${SignedBar} value=${effect / largest} /></td>
          <td>${effect < 0 ? "" : "+"}${points(effect)}</td>
        </tr>`)}
    </table>
    <p class="soft">
      Points by which each field moves the score from a base of ${chance(score.base_probability)}.
      This describes the model, not the causes of churn.
    </p>`;
}
