// Sends each form that has `data-method` to its action, as JSON unless it has files. A form can also have:
//   data-confirm  a question to ask first. An <option> can have one too, which is asked if it is selected
//   data-then     where to go afterwards, with {id} for the answer's; without it, the page is refreshed
//   data-secret   the id of the element that shows the answer's secret
//   data-done     what to say when it has worked

import { refresh, send } from "./api.js";
import "./copy.js";

function bodyOf(form) {
  if (form.querySelector("[type=file]")) {
    const parts = new FormData(form);
    for (const [name, value] of [...parts]) if (value === "") parts.delete(name);
    return parts;
  }
  const body = {};
  for (const [name, value] of new FormData(form)) {
    const field = form.elements[name];
    if (value !== "" || "evenEmpty" in field.dataset) body[name] = field.type === "number" ? Number(value) : value;
  }
  return body;
}

/** A refresh may replace the part that a form is in. The answer then goes after that part, where it stays. */
function tell(form, text, kind) {
  const notice = Object.assign(document.createElement("p"), { className: `notice ${kind} answer`, textContent: text });
  notice.setAttribute("role", kind === "error" ? "alert" : "status");
  const part = form.closest("[data-live]");
  if (!part) return form.append(notice);
  const current = document.getElementById(part.id);
  (current.closest("header") ?? current).after(notice);
}

function showSecret(place, secret) {
  place.hidden = false;
  place.querySelector("[role=status]").textContent = "";
  Object.assign(place.querySelector("input"), { value: secret }).select();
}

// The first click of a double click can put another button under the mouse, as Pause does with Resume.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[data-method] button")?.type === "submit") event.preventDefault();
});

// Someone who was sent a view of a campaign still has it after signing in.
const view = location.pathname === "/sign-in" ? location.hash : "";

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const { method, then, secret, done } = form.dataset;
  if (!method) return;
  event.preventDefault();
  const question = form.querySelector("option:checked[data-confirm]")?.dataset.confirm ?? form.dataset.confirm;
  if (question && !confirm(question)) return;
  for (const old of document.querySelectorAll(".answer")) old.remove();
  const button = form.querySelector("button");
  button.disabled = true;
  try {
    const answer = await send(method, form.getAttribute("action"), method === "DELETE" ? undefined : bodyOf(form));
    if (then) {
      // The button stays disabled while the next page loads, unless the browser comes back to this one.
      addEventListener("pageshow", () => (button.disabled = false), { once: true });
      return location.assign(then.replace("{id}", answer.id) + view);
    }
    form.reset();
    await refresh();
    if (secret) showSecret(document.getElementById(secret), answer.secret);
    if (done) tell(form, done, "");
  } catch (error) {
    if (error.status === 409) await refresh(); // someone else was first, so show what they did
    tell(form, error instanceof TypeError ? "The server cannot be reached." : error.message, "error");
  }
  button.disabled = false;
});
