import { send } from "./api.js";

const form = document.getElementById("upload");
const problem = document.getElementById("problem");
const chosen = (id) => [...document.getElementById(id).files];

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = new FormData();
  body.append("campaign", chosen("campaign")[0]);
  for (const name of ["team", "device"]) body.append(name, document.getElementById(name).value);
  for (const file of chosen("files")) body.append("files", file);
  for (const file of chosen("folder")) {
    const path = file.webkitRelativePath.split("/").slice(1);
    if (!path.some((name) => name.startsWith("."))) body.append("files", file, path.join("/"));
  }

  const button = form.querySelector("button");
  button.disabled = true;
  problem.hidden = true;
  try {
    location.assign(`/campaigns/${(await send("POST", "/api/v1/campaigns", body)).id}`);
  } catch (error) {
    // A browser refuses to send a file that has changed since it was chosen, and does not say so.
    const unsent = "The upload failed. If you have edited a file since choosing it, choose it again.";
    problem.textContent = error instanceof TypeError ? unsent : error.message;
    problem.hidden = false;
  }
  button.disabled = false;
});
