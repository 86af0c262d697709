// What one campaign, or all of them, came to.

import { percent, points, short, span, whole } from "../numbers.js";
import { state } from "../state.js";
import { html } from "../view.js";
import { LABELS, labelOf } from "../words.js";
import { Sentences, Stat, Table } from "./blocks.js";
import { Interval } from "./charts.js";
import { Box } from "./forms.js";

const toneOf = (fall) => (fall.low > 0 ? "good" : fall.high < 0 ? "bad" : "");
const VERDICTS = { good: "The calls reduced churn.", bad: "The calls increased churn.", "": "No effect is shown: the interval holds zero." };
const WORDS = { good: "helped", bad: "harmed", "": "no effect shown" };

export function Result({ result, by, onBy }) {
  const { contact, control, difference, split, campaigns, best } = result;
  const stat = (label, estimate, show) => estimate && html`
    <${Stat} label=${label} value=${show(estimate.value)} note="95% interval ${span(estimate, show)}" />`;
  const group = (name, { customers, left }) => [name, whole(customers), whole(left), percent(left / customers)];
  const choices = [["", "nothing"], ...result.may_split_by.map((name) => [name, labelOf(state.model, name)])];
  return html`
    <p class="verdict ${toneOf(difference)}">${VERDICTS[toneOf(difference)]}</p>
    <dl class="stats">
      ${stat("Customers kept", result.customers_kept, whole)}
      ${stat("Money kept", result.money_kept, short)}
      <${Stat} label="Cost of the calls" value=${short(result.cost)} />
      ${stat("Fall in churn, in points", difference, points)}
      ${stat(best ? "Save rate of the best" : "Save rate", (best ?? result).save_rate, (share) => percent(share, 0).replace("-", "−"))}
    </dl>
    <${Table} label="The two groups" head=${["Group", "Customers", "Left", "Churn"]}
      rows=${[group("To be called", contact), group("Held back", control)]} />
    <${Sentences} items=${result.notices} />
    ${campaigns.length > 1 && html`
      <${Parts} title="Campaign" parts=${campaigns} />
      <p class="soft">
        These intervals are widened, to hold all together 19 times in 20. So a campaign may show no effect here, and yet
        show one on its own page, where it is judged alone.
      </p>`}
    <div class="fields"><${Box} wide label=${LABELS.by} value=${by} onValue=${onBy} choices=${choices} /></div>
    ${split && html`
      <${Parts} title=${labelOf(state.model, split.by)} parts=${split.parts} />
      <p class="soft">
        These groups differ ${split.differs ? "more" : "no more"} than chance would explain.
        Their intervals are widened, to hold all together 19 times in 20.
      </p>`}`;
}

function Parts({ title, parts }) {
  const all = parts.flatMap(({ found }) => (found ? [found.difference] : []));
  const rows = parts.map(({ name, found }) => {
    if (!found) return [name, "", "", "", "", "too few to compare"];
    const fall = found.difference;
    const drawn = html`<${Interval} of=${fall} all=${all} />`;
    return [name, whole(found.contact.customers), points(fall.value), span(fall, points), drawn, WORDS[toneOf(fall)]];
  });
  const head = [title, "Calls", "Fall, in points", "Interval", html`<span class="unseen">Chart</span>`, "Verdict"];
  return html`<${Table} label="Result by ${title}" head=${head} rows=${rows} texts=${[5]} />`;
}
