// A file: its scores, and a campaign planned from them.

import { call, callJson, latestOnly } from "./api.js";
import { gainCurve, histogram } from "./charts.js";
import { byId, percent, save, showList, showTable, whole } from "./dom.js";

const summarise = latestOnly(callJson);
const preview = latestOnly(callJson);

export function showFile(model) {
  const drop = byId("drop");
  drop.ondragover = (event) => {
    event.preventDefault();
    drop.classList.add("over");
  };
  drop.ondragleave = () => drop.classList.remove("over");
  drop.ondrop = (event) => {
    event.preventDefault();
    drop.classList.remove("over");
    byId("file").files = event.dataTransfer.files;
    score(model);
  };
  byId("file").onchange = byId("reading-form").onchange = () => score(model);
  byId("reading-form").onsubmit = (event) => event.preventDefault();
  byId("plan-form").oninput = hidePlan;
  byId("plan-form").onsubmit = (event) => {
    event.preventDefault();
    plan();
  };
  byId("download-scores").onclick = () =>
    upload("file-error", call, "predict/file", {}, (scores) => save(scores, "scores.csv"));
  byId("download-plan").onclick = () =>
    upload("plan-error", call, "campaign/plan", terms("xlsx"), (plan) => save(plan, "plan.xlsx"));
}

const sentence = (remark) => worded(`${remark[0].toUpperCase()}${remark.slice(1)}.`);
const filledIn = (id) =>
  Object.fromEntries([...new FormData(byId(id))].filter(([, value]) => value.name ?? value));
const terms = (format) => ({ ...filledIn("plan-form"), format });

// The service names a parameter as `sheet`. Here it is called by its box's label.
function worded(message) {
  for (const box of document.querySelectorAll("#reading-form [name], #plan-form [name]")) {
    const label = [...box.labels[0].childNodes].find((node) => node.nodeValue?.trim());
    message = message.replaceAll(`\`${box.name}\``, `“${label.nodeValue.trim()}”`);
  }
  return message;
}

async function upload(errorId, ask, path, fields, use) {
  const body = new FormData();
  const all = { file: byId("file").files[0], ...filledIn("reading-form"), ...fields };
  for (const [name, value] of Object.entries(all)) body.append(name, value);
  const bar = byId("progress");
  // Once the file is sent, the bar stops counting and only shows that work goes on.
  const onProgress = (sent) => (sent < 1 ? (bar.value = sent) : bar.removeAttribute("value"));
  byId(errorId).textContent = "";
  bar.hidden = false;
  try {
    use(await ask(path, body, onProgress));
  } catch (error) {
    byId(errorId).textContent = worded(error.message);
    const { elements } = byId("reading-form");
    if (error.fields?.some(({ field }) => elements.namedItem(field))) byId("reading").open = true;
  }
  bar.hidden = true;
}

function score(model) {
  summarise.forget();
  hidePlan();
  byId("file-result").hidden = true;
  byId("file-status").textContent = "";
  if (!byId("file").files.length) return;
  upload("file-error", summarise, "predict/summary", {}, (digest) => {
    const { scored, warned, refused, flagged, refusals } = digest;
    byId("file-status").textContent = [
      `${whole(scored)} scored, ${whole(warned)} of them with a warning; ${whole(refused)} refused.`,
      `${whole(flagged)} are above the threshold.`,
      ...digest.remarks.map(sentence),
    ].join(" ");
    byId("histogram").replaceChildren(histogram(digest.histogram, model.threshold));
    const riskiest = digest.riskiest.map((one) => [one.customer_id, percent(one.churn_probability)]);
    showTable("riskiest", ["Customer", "Probability"], riskiest);
    byId("refused-block").hidden = !refused;
    byId("refused-title").textContent =
      refused > refusals.length ? `The first ${refusals.length} refused rows` : "Refused rows";
    showList("refused", refusals);
    byId("file-result").hidden = false;
  });
}

function plan() {
  upload("plan-error", preview, "campaign/plan", terms("json"), (summary) => {
    const chosen = { calls: summary.calls, gain: summary.expected_gain };
    byId("gain").replaceChildren(gainCurve(summary.curve, chosen));
    showList("plan-summary", [...summary.sentences, ...summary.remarks.map(sentence)]);
    byId("plan").hidden = false;
  });
}

// What is shown must be what would be downloaded.
function hidePlan() {
  preview.forget();
  byId("plan").hidden = byId("progress").hidden = true;
}
