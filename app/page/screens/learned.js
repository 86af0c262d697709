// Whom calls help and whom they harm, as learned from finished campaigns.

import { call, useRead } from "../api.js";
import { percent, span, whole } from "../numbers.js";
import { Card, Empty, Loaded, ReportLink, Sentences, Table } from "../parts/blocks.js";
import { Action, Actions } from "../parts/forms.js";
import { drop, edit, mayWrite, refresh, run, state } from "../state.js";
import { html } from "../view.js";

export function Learned() {
  const learn = () => run("learn", (how) => call("effects", { ...how, method: "POST" }), { then: refresh });
  return html`
    <${Card}>
      <p>The riskiest are not always those whom a call keeps. Finished campaigns can show who is, and a plan can then rank by that.</p>
      ${state.session.journal === "absent" && html`
        <p class="soft">Learning from campaigns needs a journal: whoever runs the service makes one with <code>churn journal init</code>.</p>`}
      ${mayWrite() && (state.session.can_learn
        ? html`<${Actions} jobs=${["learn"]}><${Action} name="learn" onClick=${learn}>Learn from the finished campaigns<//><//>`
        : html`<p class="soft">This service was installed without the libraries for training, so it cannot learn here.</p>`)}
    <//>
    <${Loaded} job=${useRead("effects", "effects")}>
      ${({ effects }) => effects.length ? effects.map((one) => html`<${Effects} effects=${one} />`) : html`<${Card}><${Empty}>Nothing has been learned yet.<//><//>`}
    <//>`;
}

function Effects({ effects: { name, learned_at, source, sentences, kept } }) {
  const cell = (one) => html`${whole(one.value)} <span class="soft">(${span(one, whole)})</span>`;
  const rows = kept.map((row) => [percent(row.share, 0), ...[row.by_effect, row.by_risk, row.at_random].map(cell)]);
  function plan() {
    edit("plan", { effects: name });
    drop("plan");
    location.hash = "#campaigns/plan";
  }
  return html`
    <${Card} title=${name} aside=${html`<${ReportLink} of="effects" name=${name}>Full report<//>`}>
      <p class="soft">Learned on ${learned_at.slice(0, 10)} from ${source}.</p>
      <${Sentences} items=${sentences} />
      <h3>Customers kept for 1,000 calls, with 95% intervals</h3>
      <${Table} label="Customers kept with ${name}" head=${["Calling the best", "By effect", "By risk", "At random"]} rows=${rows} />
      <div class="actions"><button class="quiet" onClick=${plan}>Plan with these effects</button></div>
    <//>`;
}
