// Swagger UI. The model's fields need a key, so the document is fetched again whenever that changes.

async function showDocument(system) {
  const [given] = Object.values(system.authSelectors.authorized().toJS());
  const headers = given ? { "X-API-Key": given.value } : {};
  const reply = await fetch("openapi.json", { headers });
  system.specActions.updateSpec(await reply.text());
}

const thenShowDocument = (action, system) => (payload) => {
  action(payload);
  showDocument(system);
};
const wrapActions = { authorize: thenShowDocument, logout: thenShowDocument };

// The key that this tab has given the analyst's page.
const linked = sessionStorage.getItem("key");

const ui = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger-ui",
  deepLinking: true,
  validatorUrl: null,
  onComplete: () => linked && ui.preauthorizeApiKey("apiKey", linked),
  plugins: [() => ({ statePlugins: { auth: { wrapActions } } })],
});
