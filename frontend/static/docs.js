// Shows the API's OpenAPI document with Swagger UI.

const description = await (await fetch("/openapi.json")).json();

// Swagger UI fills each text field of a form with the word "string", unless the field has an example of its own.
function startEmpty(form) {
  const schema = form.$ref ? description.components.schemas[form.$ref.split("/").pop()] : form;
  for (const field of Object.values(schema.properties)) {
    field.example = field.type === "array" ? [""] : "";
    // It offers to choose a file only where a list's items have this format.
    if (field.items?.contentMediaType) field.items.format = "binary";
  }
}

for (const [path, operations] of Object.entries(description.paths)) {
  if (path.startsWith("/api/v1/work/")) delete description.paths[path]; // only workers may use these
  for (const operation of Object.values(operations)) {
    const form = operation.requestBody?.content["multipart/form-data"];
    if (form) startEmpty(form.schema);
  }
}

/** Fields that were left empty are not sent. Without a token, the browser's session says who is asking. */
function requestInterceptor(request) {
  if (request.body instanceof FormData) {
    const filled = [...request.body].filter(([, value]) => value !== "");
    for (const name of new Set(request.body.keys())) request.body.delete(name);
    for (const [name, value] of filled) request.body.append(name, value);
  }
  request.headers["X-Halfweave-Page"] = "1";
  return request;
}

/** Swagger UI gives its fields and its copy buttons no labels, and the keyboard cannot scroll its examples. */
function makeAccessible() {
  for (const field of document.querySelectorAll("#docs :is(input, textarea, select):not([aria-label], [type=checkbox], [id])")) {
    field.ariaLabel = field.closest("tr")?.querySelector(".parameter__name")?.firstChild.textContent ?? "The request's body";
  }
  for (const button of document.querySelectorAll("#docs button:empty:not([aria-label])")) button.ariaLabel = "Copy";
  for (const text of document.querySelectorAll("#docs pre:not([tabindex])")) text.tabIndex = 0;
}
new MutationObserver(makeAccessible).observe(document.getElementById("docs"), { childList: true, subtree: true });

const dark = matchMedia("(prefers-color-scheme: dark)");
const followScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followScheme);
followScheme();

SwaggerUIBundle({
  spec: description,
  dom_id: "#docs",
  validatorUrl: null,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: -1,
  syntaxHighlight: false,
  requestInterceptor,
});
