// The list of current customers, to search, sort and export.

import { call, download, useRead, withQuery } from "../api.js";
import { chance, plain, whole } from "../numbers.js";
import { Badge, Card, Empty, Loaded, Table, Warning } from "../parts/blocks.js";
import { Action, Actions, Box } from "../parts/forms.js";
import { valueField, ValueMenu } from "../parts/value.js";
import { ask, link } from "../route.js";
import { drop, refresh } from "../state.js";
import { html, useEffect } from "../view.js";

const PAGE = 50;
const RISKIEST = "-churn_probability";
const LEASTS = [0.05, 0.1, 0.2, 0.3, 0.5, 0.75];
const leastsWith = (least) => [
  ["", "any"],
  ...[...new Set([...LEASTS, Number(least) || LEASTS[0]])].sort().map((one) => [`${one}`, `${plain(100 * one)}% or more`]),
];

export function Customers({ asked: { search, least, sort = RISKIEST, offset = 0 } }) {
  const chosen = withQuery("customers", { search, least, sort, value: valueField() });
  const list = useRead("customers", `${chosen}&offset=${offset}`, { keep: true });
  useEffect(() => () => drop("export"), [chosen]);
  const exported = (format) => () =>
    download("export", `customers.${format}`, (how) =>
      call(`${chosen}&format=${format}&matching=${list.result.matching}`, how).finally(refresh),
    );
  return html`
    <${Card}>
      <div class="fields">
        <${Box} label="Search by id" type="search" value=${search}
          onValue=${(search) => ask({ search, offset: "" }, { replace: true })} />
        <${Box} label="Probability" value=${least} choices=${leastsWith(least)} onValue=${(least) => ask({ least, offset: "" })} />
        <${ValueMenu} />
      </div>
      <${Loaded} job=${list}>
        ${(found) => !found.total
          ? html`<${Empty}>The journal has no scores yet. <a href="#file">Score a file</a> and record it.<//>`
          : html`
            <${Warning} text=${found.notices[0]} />
            <p class="soft" role="status">${whole(found.matching)} of ${whole(found.total)} customers, scored from <time>${found.since}</time> on</p>
            ${found.customers.length ? html`<${Rows} customers=${found.customers} sort=${sort} />` : html`<${Empty}>No current customer matches.<//>`}
            ${search?.trim() && !found.customers.some((one) => one.customer_id === search.trim()) && html`<${Former} id=${search.trim()} />`}
            ${found.matching > 0 && html`
              <${Actions} jobs=${["export"]}>
                <${Pager} offset=${Number(offset)} count=${found.matching} />
                <${Action} name="export" onClick=${exported("xlsx")}>Export ${whole(found.matching)}<//>
                <${Action} name="export" kind="quiet" onClick=${exported("csv")}>As CSV<//>
              <//>`}`}
      <//>
    <//>`;
}

const Former = ({ id }) => html`
  <p>
    This search covers current customers only. A former one is found only by the whole id, with its leading zeros: ${" "}
    <a href=${link("customers", id)}>look up exactly “${id}”</a>.
  </p>`;

function Rows({ customers, sort }) {
  function sorter(words, column) {
    const isSorted = sort.replace("-", "") === column;
    const next = (isSorted ? sort.startsWith("-") : column === "customer_id") ? column : `-${column}`;
    const [arrow, order] = sort.startsWith("-") ? ["↓", "highest first"] : ["↑", "lowest first"];
    return html`
      <button class="sorter" onClick=${() => ask({ sort: next, offset: "" })}>
        ${words}${isSorted && html` <span role="img" aria-label=${order}>${arrow}</span>`}
      </button>`;
  }
  const head = [sorter("Customer", "customer_id"), sorter("Probability", "churn_probability"), sorter("Value", "value"), sorter("As of", "as_of"), "Version", "Calls"];
  const rows = customers.map((one) => [
    html`<a href=${link("customers", one.customer_id)}>${one.customer_id}</a>`,
    html`<span class=${one.churn ? "bad" : ""}>${chance(one.churn_probability)}</span>`,
    one.value === undefined ? "–" : Math.abs(one.value) < 100 ? plain(one.value) : whole(one.value),
    one.as_of,
    one.model_version,
    html`${one.opted_out && html`<${Badge} tone="warn">opted out<//>`} ${one.campaign && html`<${Badge}>in ${one.campaign}<//>`}`,
  ]);
  return html`<${Table} label="The customers" head=${head} rows=${rows} texts=${[4, 5]} />`;
}

const Pager = ({ offset, count }) => html`
  <div class="pager">
    <button class="quiet" aria-disabled=${!offset} onClick=${() => offset && ask({ offset: Math.max(offset - PAGE, 0) || "" })}>Previous</button>
    <span class="soft">${whole(Math.min(offset + 1, count))} to ${whole(Math.min(offset + PAGE, count))}</span>
    <button class="quiet" aria-disabled=${offset + PAGE >= count} onClick=${() => offset + PAGE < count && ask({ offset: offset + PAGE })}>Next</button>
  </div>`;
