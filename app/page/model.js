// The model: its version, held-out figures, report and drift.

import { call, callJson, usesKey } from "./api.js";
import { byId, percent, save, showTable, whole } from "./dom.js";

export function showModel(model) {
  const { provenance, metrics } = model;
  byId("demo").hidden = !model.demo;
  byId("about").textContent =
    `Version ${model.model_version}, trained on ${provenance.file} on ` +
    `${provenance.trained_at.slice(0, 10)}. On ${whole(metrics.rows)} held-out customers:`;
  showTable(
    "held-out",
    ["Model", "AUC (95% interval)", "Accuracy", "Leavers in the riskiest tenth"],
    Object.entries({ "this model": metrics, ...model.baselines }).map(([name, figures]) => [
      name,
      `${figures.auc.toFixed(3)} (${figures.auc_interval.map((end) => end.toFixed(3)).join(" to ")})`,
      percent(figures.accuracy),
      percent(figures.leavers_in_riskiest_tenth),
    ]),
  );
  // A link cannot carry the key, so with one the report is fetched and saved.
  byId("report").onclick = async (event) => {
    if (!usesKey()) return;
    event.preventDefault();
    save(await call("model/report"), "report.html");
  };
  byId("refresh-drift").onclick = showDrift;
  showDrift();
}

async function showDrift() {
  const { status, rows, fields } = await callJson("drift");
  const verdicts = { stable: "No drift", drift: "Drift", "too few rows": "Too few to judge" };
  byId("drift-status").textContent = `${verdicts[status]}: ${whole(rows)} customers seen.`;
  const moved = fields.filter((shift) => status === "drift" && shift.status !== "stable");
  showTable(
    "drift",
    ["Field", "PSI", "Status", "What changed"],
    moved.map((shift) => [shift.field, shift.psi.toFixed(3), shift.status, shift.detail]),
  );
}
