import { callJson } from "./api.js";
import { showCustomer } from "./customer.js";
import { byId } from "./dom.js";
import { showModel } from "./model.js";
import { showFile } from "./table.js";

async function start() {
  const model = await callJson("model");
  showCustomer(model, start);
  showFile(model);
  showModel(model);
  byId("content").hidden = false;
}

addEventListener("unhandledrejection", (event) => {
  byId("page-error").textContent = event.reason.message;
});
start();
