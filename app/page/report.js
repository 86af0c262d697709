// Shows the report that the address names, with the key that the opening tab has passed on.

const path = location.hash.slice(1);
const key = sessionStorage.getItem("key");
try {
  if (!/^(models|effects)\/[^/\\]+\/report$/.test(path)) throw new Error("There is no such report.");
  const reply = await fetch(path, { headers: key ? { "X-API-Key": key } : {} });
  if (reply.status === 401) throw new Error("This report needs a key. Open it from the Models screen.");
  if (!reply.ok) throw new Error("There is no such report.");
  const report = new DOMParser().parseFromString(await reply.text(), "text/html");
  document.replaceChild(report.documentElement, document.documentElement);
} catch (error) {
  document.body.textContent = error.message;
}
