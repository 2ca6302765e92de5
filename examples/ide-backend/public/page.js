// `/` offers to create a workspace, `/?workspace=NAME` opens its terminal, and `&watch` only watches it.
import { embed } from "./terminal.js";

const [form] = document.getElementsByTagName("form");
const [field] = document.getElementsByTagName("input");
const [watchLink] = document.getElementsByTagName("a");
const [status] = document.getElementsByTagName("output");
const [main] = document.getElementsByTagName("main");

/** @param {string} workspace @param {string} [route] */
async function backend(workspace, route = "") {
  const response = await fetch(`/api/workspaces/${encodeURIComponent(workspace)}${route}`, { method: "POST" });
  const answer = await response.json();
  // By the code, the SDK knows whether asking again could help.
  if (!response.ok) throw Object.assign(new Error(answer.message), { code: response.status });
  return answer;
}

// Creating takes a click, because any site can link to this page.
form.addEventListener("submit", (event) => {
  event.preventDefault();
  backend(field.value).then(
    () => location.assign(`/?workspace=${field.value}`),
    (error) => (status.value = error.message),
  );
});

const query = new URLSearchParams(location.search);
const workspace = query.get("workspace");
if (workspace) {
  const watchOnly = query.has("watch");
  field.value = workspace;
  watchLink.href = `/?${new URLSearchParams({ workspace, watch: "" })}`;
  watchLink.hidden = watchOnly;
  embed(main, {
    watchOnly,
    getTicket: () => backend(workspace, watchOnly ? "/watch-ticket" : "/attach-ticket"),
    report: (text) => (status.value = text),
  });
}
